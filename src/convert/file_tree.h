/* Plans a tree conversion: which files to convert, their results' names, and which are done. */
#ifndef CONVERT_FILE_TREE_H
#define CONVERT_FILE_TREE_H

#include "src/convert/job.h"

typedef struct {
    char *source, *target;
    const char *name; /* `source` relative to the tree's root */
    int64_t bytes;
    int problem; /* an errno; EEXIST if another file has the same target */
} TreeFile;

typedef struct {
    TreeFile *files; /* of the job's shard, largest first */
    size_t count, capacity;
    size_t ignored; /* files skipped because of their names, in all shards */
} FileTree;

/* The job's output folder must exist. Call file_tree_release() even on failure. */
int file_tree_list(FileTree *tree, const Job *job, Error *error);
void file_tree_release(FileTree *tree);

/* Whether its result exists, is not empty, and is no older than the source. */
bool tree_file_is_done(const TreeFile *file);
/* Gives a new result its source's date, and marks it as unedited where the file system can. */
void tree_file_stamp(const TreeFile *file, struct timespec date);
/* Renames an old result to NAME.~N~, unless it is known to be unedited. */
int tree_file_back_up(const TreeFile *file, Error *error);
/* Removes the temporary files of killed runs, but not those of runs in progress. */
void remove_leftovers(const char *folder);

/*
 * Fails if existing results were made with other options than the job's, and records the job's.
 * The record is OUT/.speechd-options.FORMAT, with a line for each set of options. A tree that was
 * made with builtin-1 and the defaults has none.
 */
int tree_options_check(const Job *job, const FileTree *tree, Error *error);

#endif
