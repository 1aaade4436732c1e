check_PROGRAMS =
