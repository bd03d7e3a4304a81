/* A plug-in that is linked against one of the private libraries. */
int which(void), which_by_tail_call(void);

int ask(void) { return which() * 10 + which_by_tail_call(); }
int ask_by_tail_call(void) { return which(); }
