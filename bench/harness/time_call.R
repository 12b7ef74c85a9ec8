# Time R code on data x, for rlang.py. Writes doubles: best seconds, extra bytes, then the result.
arguments <- as.list(commandArgs(trailingOnly = TRUE))
names(arguments) <- c("source", "answer", "rows", "package", "budget", "code")
if (!suppressWarnings(require(arguments$package, character.only = TRUE, quietly = TRUE))) {
  quit(status = 3)
}

x <- readBin(arguments$source, "double", file.size(arguments$source) / 8)
rows <- as.numeric(arguments$rows)
if (length(x) > rows) dim(x) <- c(rows, length(x) / rows)
code <- str2lang(arguments$code)

time_once <- function() {
  start <- as.numeric(Sys.time())
  result <<- eval(code, globalenv())
  as.numeric(Sys.time()) - start
}

resident <- gc(reset = TRUE)["Vcells", "used"]
times <- time_once()
bytes <- 8 * (gc()["Vcells", "max used"] - resident)
while (sum(times) < as.numeric(arguments$budget)) times <- c(times, time_once())
writeBin(as.double(c(min(times), bytes, unlist(result, use.names = FALSE))), arguments$answer)
