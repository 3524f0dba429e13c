// The instruments' table: no cost passes for a label, and no number is misread.
#include "tests/support/near.h"
#include "trainer/fold/terms.h"

#include <stdlib.h>
#include <unistd.h>

static Error error;

static int read_table(const char *text, Terms *terms) {
    char path[] = "/tmp/terms-XXXXXX";
    int file = mkstemp(path);
    assert_true(file >= 0);
    assert_int_equal(write(file, text, strlen(text)), strlen(text));
    close(file);
    int status = terms_read(terms, path, &error);
    unlink(path);
    return status;
}

static void tables_are_stored_with_their_keys_and_plain_numbers(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"Point Value,Symbol,Commission ($),Slippage (pts),Cost (bps)\n$50,ES,$2.50,0.25,1\n",
         "Symbol\tmultiplier\tcommission\tslippage\tcost_bps\nES\t50\t2.50\t0.25\t1\n"},
        {"symbol;multiplier;commission\nCL;1.000;2,125\nES;50;0,5\n",
         "symbol\tmultiplier\tcommission\nCL\t1000\t2.125\nES\t50\t0,5\n"},
        {"symbol;multiplier;commission\nCL;1,000;2.125\nES;50;0.125\n",
         "symbol\tmultiplier\tcommission\nCL\t1000\t2.125\nES\t50\t0.125\n"},
        {"symbol,multiplier\n0700,1.000\n", "symbol\tmultiplier\n0700\t1.000\n"},
        {",symbol,name,size\n0,A,3M,large\n1,B,Boeing,large\n2,C,Citi,\n",
         "symbol\t\tname\tsize\nA\t0\t3M\tlarge\nB\t1\tBoeing\tlarge\nC\t2\tCiti\t\n"},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        Terms terms;
        if (read_table(CASES[i][0], &terms)) fail_msg("%s", error.text);
        assert_string_equal(terms.text.data, CASES[i][1]);
        terms_free(&terms);
    }
}

static void what_is_in_doubt_is_refused_by_name(void **state) {
    (void)state;
    static const char *const CASES[][2] = {
        {"symbol,Contract Size\nZC,5000 bushels\n", ":1: the column 'Contract Size' holds numbers"},
        {"symbol,Fee\nA,n/a\nB,free\nC,none\nD,2\n", "Name it commission if"},
        {"a title\nsymbol,Spread\nA,0.25\n", ":2: the column 'Spread'"},
        {"symbol,Commission (%)\nA,0.1\n", "'Commission (%)'"},
        {"symbol,Slippage (ticks)\nA,1\n", "'Slippage (ticks)'"},
        {"symbol,Borrow\nA,50bp\n", "Name it funding_short if"},
        {"symbol,Mult\nA,x50\n", "Name it multiplier if"},
        {"symbol,gics\nA,45\nB,\n", "name it label:gics"},
        {"symbol,multiplier,Point Value\nA,1,1\n", "two columns give market.multiplier"},
        {"symbol;multiplier\nES;50\n\nCL;1.000\n", ":4: multiplier: '1.000' may be 1 or 1000"},
        {"symbol;lot;multiplier\nA;0,5;1.000\nB;0.5;1\n", ":2: multiplier: '1.000' may be"},
        {"symbol,lot\nA,1\nB,-1\n", ":3: "},
    };
    for (int i = 0; i < COUNT_OF(CASES); i++) {
        Terms terms;
        assert_int_equal(read_table(CASES[i][0], &terms), STATUS_BAD_INPUT);
        if (!strstr(error.text, CASES[i][1])) fail_msg("%s", error.text);
    }
}

static void a_marked_label_stays_one_when_it_is_stored(void **state) {
    (void)state;
    Terms read, stored;
    assert_int_equal(read_table("symbol,Label: gics,label:lot\nA,45,7\n", &read), STATUS_OK);
    assert_int_equal(terms_parse(&stored, read.text.data, &error), STATUS_OK);
    assert_string_equal(terms_cell(&stored, -1, 1), "gics");
    assert_string_equal(terms_cell(&stored, -1, 2), "lot");
    assert_int_equal(terms_hash(&stored), 0);
    terms_free(&read);
    terms_free(&stored);
}

static void a_table_that_a_release_stored_keeps_its_labels(void **state) {
    (void)state;
    Terms terms;
    assert_int_equal(terms_parse(&terms, "symbol\tPoint Value\tFee\tlot\nA\t50\t2\t1.000\n", &error), STATUS_OK);
    assert_true(terms.keys[1] < 0 && terms.keys[2] < 0 && terms.keys[3] >= 0);
    terms_free(&terms);
    assert_int_equal(terms_parse(&terms, "symbol\tbenchmark\nA\tS&P 500\n", &error), STATUS_OK);
    assert_true(terms.keys[1] < 0);
    terms_free(&terms);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(tables_are_stored_with_their_keys_and_plain_numbers),
        cmocka_unit_test(what_is_in_doubt_is_refused_by_name),
        cmocka_unit_test(a_marked_label_stays_one_when_it_is_stored),
        cmocka_unit_test(a_table_that_a_release_stored_keeps_its_labels),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
