"""Trains the built-in voice: a lexicon, letter-to-sound, and phonemes to codes."""
