# One step in R's mirt: Rscript peers.R STEP RESPONSES.csv. Prints its seconds and its log-likelihood.
suppressMessages(library(mirt))
step <- commandArgs(TRUE)[1]
responses <- as.matrix(read.csv(commandArgs(TRUE)[2], header = FALSE, na.strings = "-1"))

fit <- function(model, type, nodes) {
  mirt(responses, model, type, quadpts = nodes, accelerate = "squarem", SE = FALSE, verbose = FALSE)
}
tree <- function(n) {
  mirt.model(sprintf("A = 1-%d\nB = %d-%d\nC = %d-%d\nCOV = A*B*C", n, n + 1, 2 * n, 2 * n + 1, 3 * n))
}
seconds <- system.time(
  result <- if (step == "tree") fit(tree(ncol(responses) / 3), "2PL", 15) else fit(1, step, 31)
)[["elapsed"]]
cat(seconds, format(extract.mirt(result, "logLik"), nsmall = 2))
