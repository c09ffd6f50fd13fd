"""The works that a methods paragraph may cite."""

#: For each way of citing a work in the text, its entry in the list of references.
WORKS = {
    "Allouche et al. 2006": "Assessing the accuracy of species distribution models: prevalence, "
    "kappa and the true skill statistic (TSS). Journal of Applied Ecology 43, 1223-1232.",
    "Gneiting and Raftery 2007": "Strictly proper scoring rules, prediction, and estimation. "
    "Journal of the American Statistical Association 102, 359-378.",
    "Hirzel et al. 2006": "Evaluating the ability of habitat suitability models to predict species "
    "presences. Ecological Modelling 199, 142-152.",
    "Efron and Stein 1981": "The jackknife estimate of variance. Annals of Statistics 9, 586-596.",
    "Hainmueller 2012": "Entropy balancing for causal effects: a multivariate reweighting method "
    "to produce balanced samples in observational studies. Political Analysis 20, 25-46.",
    "Karney 2013": "Algorithms for geodesics. Journal of Geodesy 87, 43-55.",
    "Le Rest et al. 2014": "Spatial leave-one-out cross-validation for variable selection in the "
    "presence of spatial autocorrelation. Global Ecology and Biogeography 23, 811-820.",
    "Linnenbrink et al. 2024": "kNNDM CV: k-fold nearest-neighbour distance matching "
    "cross-validation for map accuracy estimation. Geoscientific Model Development 17, 5897-5912.",
    "Meyer and Pebesma 2021": "Predicting into unknown space? Estimating the area of applicability "
    "of spatial prediction models. Methods in Ecology and Evolution 12, 1620-1633.",
    "Meyer et al. 2018": "Improving performance of spatio-temporal machine learning models using "
    "forward feature selection and target-oriented validation. Environmental Modelling & Software "
    "101, 1-9.",
    "Milà et al. 2022": "Nearest neighbour distance matching leave-one-out cross-validation for "
    "map validation. Methods in Ecology and Evolution 13, 1304-1316.",
    "Pedregosa et al. 2011": "Scikit-learn: machine learning in Python. Journal of Machine "
    "Learning Research 12, 2825-2830.",
    "Racine 2000": "Consistent cross-validatory model-selection for dependent data: hv-block "
    "cross-validation. Journal of Econometrics 99, 39-61.",
    "Roberts et al. 2017": "Cross-validation strategies for data with temporal, spatial, "
    "hierarchical, or phylogenetic structure. Ecography 40, 913-929.",
    "Tashman 2000": "Out-of-sample tests of forecasting accuracy: an analysis and review. "
    "International Journal of Forecasting 16, 437-450.",
    "Varma and Simon 2006": "Bias in error estimation when using cross-validation for model "
    "selection. BMC Bioinformatics 7, 91.",
}


def references(text: str) -> list[str]:
    return [f"{cited}. {entry}" for cited, entry in sorted(WORKS.items()) if cited in text]
