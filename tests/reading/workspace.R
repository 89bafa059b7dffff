# Writes workspace.RData, which holds what only R itself can save.
dose <- c(2.5, 4.1, 3.3, 8.2, 5.9, 7.4, 1.2, 6.6)
cohort <- data.frame(dose, arm = addNA(factor(c("a", "b", NA, "a", "b", "a", "b", "a"))))
cohort$scaled <- scale(dose^2)
cohort$income <- structure(
  c(10.5, 99, 31.5, -8, 22.5, 40.5, 18.5, 27.5),
  na_values = 99, na_range = c(-9, -1),
  class = c("haven_labelled_spss", "haven_labelled", "vctrs_vctr", "double")
)
series <- ts(cbind(dose, root = sqrt(dose)))
twice <- setNames(data.frame(dose, dose^2, dose^3), c("x", "x", "y"))
nested <- data.frame(dose, both = I(cbind(dose, dose^2)))
helper <- function(x) x + 1
save.image("workspace.RData")
