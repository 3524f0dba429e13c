// cmocka, with a comparison of doubles that a NaN fails.
#pragma once
#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#define assert_near(got, expected, slack)                                                                              \
    do {                                                                                                               \
        double near_got = (got), near_expected = (expected);                                                           \
        if (!(fabs(near_got - near_expected) <= (slack)))                                                              \
            fail_msg("%s is %.17g, but should be %.17g", #got, near_got, near_expected);                               \
    } while (0)
