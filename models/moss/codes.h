/* The shape of a MOSS frame, which its codec and its voice share. */
#ifndef MODELS_MOSS_CODES_H
#define MODELS_MOSS_CODES_H

enum { MOSS_CODEBOOKS = 16, MOSS_CODEBOOK_SIZE = 1024 };

#endif
