"""The statistics, as functions of arrays. Each gives its formula and its usual name."""
