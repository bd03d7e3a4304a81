/* A library with variables that are named like Open MPI's oldest functions, and a program that uses it. */
#ifdef LIBRARY
int my_pe, num_pes;
int count(void) { return ++my_pe + ++num_pes; }
#else
int count(void);
int main(void) { return count() != 2; }
#endif
