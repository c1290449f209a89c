# Serves one R adapter over the protocol: Rscript serve.R ADAPTER.R
# The adapter defines `declaration` and `operations`, whose functions take the arguments by name.

# jsonlite would write 15 digits, and has no spelling for infinities that the protocol knows.
spell <- function(values) {
  text <- sprintf("%.17g", as.double(values))
  text[is.na(values)] <- '{"$float":"nan"}'
  text[values %in% Inf] <- '{"$float":"inf"}'
  text[values %in% -Inf] <- '{"$float":"-inf"}'
  text
}

json_array <- function(items) paste0("[", paste(items, collapse = ","), "]")
verbatim <- function(text) structure(text, class = "json")
numbers <- function(values) verbatim(json_array(spell(values)))

# `indices` count from 1. Both arguments are matrices, or lists with a vector for each query.
neighbours <- function(indices, distances) {
  by_query <- function(rows, shift) {
    if (is.matrix(rows)) rows <- asplit(rows, 1)
    verbatim(json_array(vapply(rows, function(row) json_array(spell(row - shift)), "")))
  }
  list(indices = by_query(indices, 1), distances = by_query(distances, 0))
}

# jsonlite's own simplification takes seconds on a large matrix.
simplified <- function(value) {
  if (!is.list(value) || !is.null(names(value))) return(value)
  if (is.list(value[[1]])) matrix(unlist(value), length(value), byrow = TRUE) else unlist(value)
}

answer <- function(request) {
  if (request$op == "hello") {
    return(c(list(protocol = 1, operations = I(names(operations))), declaration))
  }
  sink(stderr()) # Standard output is the wire.
  on.exit(sink())
  tryCatch(
    list(id = request$id, result = do.call(operations[[request$op]], lapply(request$args, simplified))),
    error = function(error) list(id = request$id, error = conditionMessage(error))
  )
}

source(commandArgs(trailingOnly = TRUE)[1])
input <- file("stdin", open = "r")
while (length(line <- readLines(input, n = 1)) > 0) {
  reply <- answer(jsonlite::parse_json(line))
  writeLines(jsonlite::toJSON(reply, auto_unbox = TRUE, json_verbatim = TRUE))
  flush(stdout())
}
