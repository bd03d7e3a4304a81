/* Makes more calls than a page has room for, and one long one among them. */
#include <unistd.h>
#include <waylay.h>

int main(void) {
    for (int step = 0; step < 900000; step++) {
        WAYLAY_REGION(step == 1000 ? "long" : "short");
        if (step == 1000) usleep(200000);
    }
}
