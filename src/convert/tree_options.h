/*
 * Remembers the options that made a tree's results, in OUT/.speechd-options.FORMAT: a line for each
 * set of options. A tree that was made with the defaults alone has no such file.
 */
#ifndef CONVERT_TREE_OPTIONS_H
#define CONVERT_TREE_OPTIONS_H

#include "src/convert/file_tree.h"

/* Warns if results that will be kept were made with other options than the job's, and records
 * those. */
int tree_options_check(const Job *job, const FileTree *tree, Error *error);

#endif
