/* Finds out who wrote a file, from its first chunks. */
#pragma once

#include <stddef.h>

#include "os/file_rule.h"

/* A compressed file counts as no JFR file. */
Provenance provenance_of(int fd);

/* The metadata id that marks a chunk as written by `convert`. It is a hash of the bytes that follow the id. */
uint64_t provenance_converted_id(const void *metadata, size_t size);
