/* Built twice, as two libraries that define the same names. */
int which(void) { return NUMBER; }
int which_by_tail_call(void) { return which(); }
