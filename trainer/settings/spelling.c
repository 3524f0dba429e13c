#include "trainer/settings/spelling.h"

#include "base/portable.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 47, SHORTEST_PART = 4, PART_DISTANCE = 2 };

static int lower_copy(const char *word, char copy[LONGEST + 1]) {
    int length = 0;
    for (; word[length] && length < LONGEST; length++) copy[length] = (char)tolower((unsigned char)word[length]);
    copy[length] = 0;
    return length;
}

int spelling_distance(const char *typed, const char *right) {
    char a[LONGEST + 1], b[LONGEST + 1];
    int rows = lower_copy(typed, a), columns = lower_copy(right, b);
    int64_t cost[LONGEST + 1][LONGEST + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            cost[i][j] = i + j;
            if (!i || !j) continue;
            cost[i][j] = least(least(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = least(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    bool part = least(rows, columns) >= SHORTEST_PART && (strstr(a, b) || strstr(b, a));
    return (int)(part ? least(cost[rows][columns], PART_DISTANCE) : cost[rows][columns]);
}
