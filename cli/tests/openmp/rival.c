/* Another OMPT tool, which only says that it was started. */
#include <omp-tools.h>
#include <stdio.h>

static int initialise(ompt_function_lookup_t lookup, int device, ompt_data_t *data) {
    puts("the other tool runs");
    return 1;
}

static void finalise(ompt_data_t *data) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned standard, const char *version) {
    static ompt_start_tool_result_t tool = {initialise, finalise, {0}};
    return &tool;
}
