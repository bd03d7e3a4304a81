/* A library whose functions changed twice. With -DUNVERSIONED, the release before it had versions. */
#ifdef UNVERSIONED
int changed(int a) { return a + 100; }
int kept(void) { return 1; }
#else
__attribute__((symver("changed@V1"))) int changed_1(int a) { return a + 100; }
__attribute__((symver("changed@V2"))) int changed_2(double a, int b) { return a * b + 200; }
__attribute__((symver("changed@@V3"))) long changed_3(long a, long b) { return a - b + 300; }
__attribute__((symver("kept@V1"))) int kept_1(void) { return 1; }
__attribute__((symver("kept@@V3"))) int kept_3(void) { return 3; }
#endif

/* Its wrapper runs the callback instead, if that is to be unobserved. */
void run_unobserved(int unobserved, void (*callback)(void)) {
    if (!unobserved) callback();
}
