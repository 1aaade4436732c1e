/* As much of cmocka as tests/unit/kernels.c needs, for processors that have no build of it here. */
#ifndef TESTS_HARNESS_BARE_CMOCKA_H
#define TESTS_HARNESS_BARE_CMOCKA_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

struct CMUnitTest {
    const char *name;
    void (*run)(void **state);
};

static bool skipped;

#define cmocka_unit_test(function) ((struct CMUnitTest){#function, function})
#define fail_msg(...) (printf(__VA_ARGS__), exit(1))
#define skip()                                                                                     \
    do {                                                                                           \
        skipped = true;                                                                            \
        return;                                                                                    \
    } while (0)
#define cmocka_run_group_tests(tests, set_up, tear_down)                                           \
    run_tests(tests, sizeof(tests) / sizeof *(tests))

static inline int run_tests(const struct CMUnitTest *tests, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        skipped = false;
        tests[i].run(NULL);
        printf("[ %s ] %s\n", skipped ? "SKIPPED" : "OK", tests[i].name);
    }
    return 0;
}

#endif
