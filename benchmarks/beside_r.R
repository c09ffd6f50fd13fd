# One run of one package on the inputs that beside_r.py wrote. It prints the seconds taken.
arguments <- commandArgs(trailingOnly = TRUE)
package <- arguments[1]
task <- arguments[2]

has_task <- package == "CAST" || task != "applicability"
if (!has_task || !requireNamespace(package, quietly = TRUE)) quit(status = 3)

input <- function(name) read.csv(file.path(arguments[3], paste0(name, ".csv")), header = FALSE)

if (task == "applicability") {
  train <- input("train")
  new <- input("new")
  fold <- input("fold")[[1]]
  weight <- setNames(as.data.frame(t(seq_along(train))), names(train))
  tested <- split(seq_along(fold), fold)
  trained <- lapply(tested, function(rows) setdiff(seq_along(fold), rows))
} else {
  rows <- sf::st_as_sf(input("rows"), coords = 1:2, crs = 32633)
  area <- sf::st_as_sf(input("area"), coords = 1:2, crs = 32633)
}

seconds <- system.time(switch(
  paste(package, task),
  "CAST knndm" = CAST::knndm(rows, predpoints = area, k = 5),
  "CAST nndm" = CAST::nndm(rows, predpoints = area),
  "CAST applicability" = CAST::aoa(
    new, train = train, weight = weight, CVtest = tested, CVtrain = trained, verbose = FALSE
  ),
  "blockCV knndm" = blockCV::cv_knndm(rows, pred_points = area, k = 5, plot = FALSE, report = FALSE),
  # A size beyond the extent matches every distance, as ours and CAST's do by default.
  "blockCV nndm" = blockCV::cv_nndm(
    rows, pred_points = area, size = 1e6, min_train = 0.5, plot = FALSE, report = FALSE
  )
))
cat("\n", seconds[["elapsed"]], "\n")
