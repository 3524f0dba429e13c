#include "trainer/cli/command_line.h"

#include "trainer/settings/settings.h"
#include "trainer/settings/spelling.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

typedef enum { SWITCH, ONCE, NEEDED, REPEATED } Use;

typedef struct {
    Command command;
    const char *name, *value;
    Use use;
    size_t field; // in Arguments: a bool, a string or Words
    const char *help;
} Option;

#define FLAG(command, name, value, use, field, help)                                                                   \
    { COMMAND_##command, name, value, use, offsetof(Arguments, field), help }
#define SET_FLAG(command, help) FLAG(command, "--set", "section.key=value", REPEATED, sets, help)

static const Option FLAGS[] = {
    FLAG(TRAIN, "--config", "FILE", NEEDED, config, "the settings; `trainer help settings` lists every key"),
    SET_FLAG(TRAIN, "override a setting"),
    FLAG(TRAIN, "--out", "DIR", ONCE, out, "the run's folder; runs/CONFIG-seed-S unless given"),
    FLAG(TRAIN, "--resume", NULL, SWITCH, resume, "carry on from the folder's last checkpoint"),
    FLAG(TRAIN, "--force", NULL, SWITCH, force, "overwrite a run in that folder"),
    FLAG(TRAIN, "--dry-run", NULL, SWITCH, dry_run, "print the settings, data, ranges, costs, sizes and memory; stop"),

    FLAG(SWEEP, "--config", "FILE", NEEDED, config, "the settings that the runs share"),
    FLAG(SWEEP, "--seeds", "LIST", NEEDED, seeds, "such as 1-16 or 1,5,9-12"),
    FLAG(SWEEP, "--out", "DIR", NEEDED, out, "holds a folder for each run, and sweep.csv"),
    FLAG(SWEEP, "--grid", "section.key=a,b", REPEATED, grids, "try each of these values"),
    FLAG(SWEEP, "--shard", "I/N", ONCE, shard, "do only one of N shares of the runs"),
    SET_FLAG(SWEEP, "override a setting in every run"),
    FLAG(SWEEP, "--force", NULL, SWITCH, force, "train finished runs again"),
    FLAG(SWEEP, "--dry-run", NULL, SWITCH, dry_run, "print the plan; stop"),

    FLAG(EVAL, "--out", "DIR", NEEDED, out, "where the ledger, the trades and the summary go"),
    FLAG(EVAL, "--data", "FILE", ONCE, data, "other bars than the run's"),
    FLAG(EVAL, "--from", "TIME", ONCE, from, "the first bar to trade"),
    FLAG(EVAL, "--to", "TIME", ONCE, to, "the first bar not to trade"),
    SET_FLAG(EVAL, "change costs, sizing, or how the bars are read"),
    FLAG(EVAL, "--force", NULL, SWITCH, force, "overwrite an earlier backtest in that folder"),

    FLAG(EXPLAIN, "--json", NULL, SWITCH, json, "print JSON, for scripts"),

    FLAG(ACT, "--from", "TIME", ONCE, from, "earlier bars only warm the features; the end of validation unless given"),
    FLAG(ACT, "--state", "FILE", ONCE, state, "saved after each bar, so that a restart changes no decision"),
    FLAG(ACT, "--take-over", NULL, SWITCH, take_over, "go on from the state of another policy, or of other rules"),
    FLAG(ACT, "--position", "UNITS", ONCE, position, "what the broker holds at the first live bar"),
    FLAG(ACT, "--equity", "MONEY", ONCE, equity, "the broker's equity at the first live bar"),
    FLAG(ACT, "--feed-interval", "LENGTH", ONCE, feed_interval,
         "of the feed's bars, such as 1m; found out unless given"),
    FLAG(ACT, "--max-move", "SHARE", ONCE, max_move, "a close that moves further is doubted, such as 10% or none"),
    FLAG(ACT, "--values", NULL, SWITCH, values, "also print each action's value and the seeds' agreement"),
    FLAG(ACT, "--json", NULL, SWITCH, json, "print answers and notes as JSON, an object a line"),
    SET_FLAG(ACT, "change costs, sizing, or how the bars are read"),

    FLAG(ORDERS, "--state", "FILE", NEEDED, state, "the account, which is made on the first morning"),
    FLAG(ORDERS, "--data", "FILE", NEEDED, data, "the bars up to the latest close, in any order"),
    FLAG(ORDERS, "--positions", "FILE", ONCE, positions, "what the broker holds of a basket, as CSV: symbol,position"),
    FLAG(ORDERS, "--position", "UNITS", ONCE, position, "what the broker holds of one instrument"),
    FLAG(ORDERS, "--equity", "MONEY", ONCE, equity, "the broker's equity at the latest close"),
    FLAG(ORDERS, "--deposit", "MONEY", ONCE, deposit, "paid in since the last run, or out where negative"),
    FLAG(ORDERS, "--split", "SYMBOL=RATIO", REPEATED, splits, "what a frozen instrument's jump was; 1 for a real move"),
    FLAG(ORDERS, "--end-period", NULL, SWITCH, end_period, "the policy's longer bar is over, as before a holiday"),
    FLAG(ORDERS, "--take-over", NULL, SWITCH, take_over, "go on from the state of another policy, or of other rules"),
    FLAG(ORDERS, "--max-move", "SHARE", ONCE, max_move, "a close that moves further is doubted, such as 10% or none"),
    FLAG(ORDERS, "--json", NULL, SWITCH, json, "print JSON, an object a line"),
    SET_FLAG(ORDERS, "change costs, sizing, or how the bars are read"),

    FLAG(MONITOR, "--backtest", "DIR", NEEDED, backtest,
         "the folder of the run, the sweep or the eval to compare with"),
    FLAG(MONITOR, "--json", NULL, SWITCH, json, "print JSON, for scripts"),

    FLAG(DEPLOY, "--out", "FILE", NEEDED, out, "the policy to write"),
    FLAG(DEPLOY, "--data", "FILE", ONCE, data, "newer bars than the sweep's"),
    FLAG(DEPLOY, "--seeds", "LIST", ONCE, seeds, "other seeds than the sweep's"),
    SET_FLAG(DEPLOY, "override a setting, or pick one of the sweep's cases"),
    FLAG(DEPLOY, "--force", NULL, SWITCH, force, "replace a file that deploy wrote, and train afresh"),

    FLAG(BARS, "--config", "FILE", ONCE, config, "read as this file's [data] section says"),
    FLAG(BARS, "--set", "data.key=value", REPEATED, sets, "how to read the file"),

    FLAG(ISV, "--slot", "NAME", ONCE, slot, "one slot, by name or id: its value, raw target and alpha by epoch"),
    FLAG(ISV, "--follow", NULL, SWITCH, follow, "keep up with live runs until they finish"),
    FLAG(ISV, "--json", NULL, SWITCH, json, "print JSON, for scripts"),
    FLAG(ISV, "--check", NULL, SWITCH, check, "exit 1 where a produced slot was never observed"),

    FLAG(AUDIT, "--device", "cuda:N", ONCE, device, "the GPU to check"),
    FLAG(AUDIT, "--quick", NULL, SWITCH, quick, "fewer and smaller cases"),

    FLAG(BENCH, "--shape", "NAME", REPEATED, shapes, "small, standard, large, sweep, narrow, default or ladder"),
    SET_FLAG(BENCH, "such as run.precision=fp32 or run.device=cpu"),
};

static const struct {
    const char *name, *operand; // NULL where the command takes none
    bool several;
    const char *summary, *example;
} COMMANDS[COMMAND_COUNT] = {
    {"train", NULL, false, "train one fold, then backtest its best epoch on the test range",
     "--config configs/nq.ini --set data.file=nq_1m.csv --out runs/nq"},
    {"sweep", NULL, false, "train seeds x walk-forward folds x a grid of settings, or finish what is missing",
     "sweep --config configs/fold.ini --seeds 1-4 --grid train.gamma=0.9,0.95 --out runs/gamma"},
    {"eval", "CHECKPOINT", false,
     "backtest a saved policy, or a sweep's ensemble, on its own test range or on other bars",
     "eval runs/nq/best.h5 --set market.slippage=0.5 --out runs/nq-slipped"},
    {"explain", "RUN_DIR", false, "name the inputs that a run's or a sweep's policy rests on, and how it leans",
     "explain runs/fold-seed-1"},
    {"act", "CHECKPOINT", false, "read bars from standard input, and answer each with a decision",
     "act runs/nq/best.h5 --from 2025-01-02 --state paper.h5 < bars.csv"},
    {"orders", "CHECKPOINT", false, "from the latest bars and the broker's positions, print targets and orders",
     "orders stocks.h5 --state account.h5 --data bars.csv --positions held.csv --equity 250000"},
    {"monitor", "STATE", false, "compare an account's journal with its backtest, and exit 3 on an alarm",
     "monitor account.h5 --backtest runs/stocks"},
    {"deploy", "SWEEP", false, "train a sweep's winner up to the last bar, and write its seeds as one policy",
     "deploy runs/nq-sweep --data nq-today.csv --out nq.h5"},
    {"bars", "FILE", true, "print bars as they are read: time,open,high,low,close,volume,roll",
     "bars eurusd.csv --set data.timezone=America/New_York"},
    {"isv", "RUN_DIR", true, "show what each controller did in a run or a sweep, and what looks wrong",
     "isv runs/fold-seed-1 --slot dd_floor"},
    {"audit", NULL, false, "check the GPU against the CPU oracle", "audit --device cuda:0"},
    {"bench", NULL, false, "time the training step: median, least and most microseconds", "bench --shape standard"},
    {"info", NULL, false, "print the version, the back ends built in and the devices found", "info"},
};

#define EACH_FLAG(flag, of)                                                                                            \
    for (const Option *flag = FLAGS; flag < FLAGS + COUNT_OF(FLAGS); flag++)                                           \
        if (flag->command == (of))

enum { HELP_COLUMNS = 100 };

static void spell_flag(const Option *flag, char *text, size_t size) {
    snprintf(text, size, "%s%s%s", flag->name, flag->value ? " " : "", flag->value ? flag->value : "");
}

static void print_usage(Command command, FILE *out) {
    const char *operand = COMMANDS[command].operand;
    int indent = fprintf(out, "usage: trainer%s%s", command ? " " : "", command ? COMMANDS[command].name : "");
    int column = indent + (operand ? fprintf(out, " %s%s", operand, COMMANDS[command].several ? "..." : "") : 0);
    EACH_FLAG(flag, command) {
        char text[64];
        spell_flag(flag, text, sizeof text);
        if (column + (int)strlen(text) + 6 > HELP_COLUMNS) column = fprintf(out, "\n%*s", indent, "");
        column += fprintf(out, flag->use == NEEDED ? " %s" : flag->use == REPEATED ? " [%s]..." : " [%s]", text);
    }
    fputs("\n", out);
}

static void print_help(Command command, FILE *out) {
    print_usage(command, out);
    fprintf(out, "\n%s\n\n", COMMANDS[command].summary);
    EACH_FLAG(flag, command) {
        char text[64];
        spell_flag(flag, text, sizeof text);
        fprintf(out, "  %-25s %s\n", text, flag->help);
    }
    fprintf(out, "  %-25s print this\n\nexample:\n  trainer %s\n", "--help", COMMANDS[command].example);
}

void command_line_explain(const CommandLine *line, FILE *out) {
    if (line->wish == WISH_VERSION) fprintf(out, "trainer %s\n", TRAINER_VERSION);
    if (line->wish == WISH_SETTINGS) {
        Text text = {0};
        settings_describe(&text);
        if (text.data) fputs(text.data, out);
        text_free(&text);
    }
    if (line->wish == WISH_HELP || line->wish == WISH_OVERVIEW) print_help(line->command, out);
    if (line->wish != WISH_OVERVIEW) return;
    fputs("\nother commands, each with its own --help:\n", out);
    for (int command = COMMAND_TRAIN + 1; command < COMMAND_COUNT; command++)
        fprintf(out, "  trainer %-7s %s\n", COMMANDS[command].name, COMMANDS[command].summary);
}

static int find_command(const char *word, Command *command, Error *error) {
    const char *nearest = COMMANDS[0].name;
    for (int other = 0; other < COMMAND_COUNT; other++) {
        const char *name = COMMANDS[other].name;
        *command = (Command)other;
        if (!strcmp(word, name)) return STATUS_OK;
        if (spelling_distance(word, name) < spelling_distance(word, nearest)) nearest = name;
    }
    if (strpbrk(word, "./")) return REFUSE(error, "there is no command '%s'; did you mean --config %s?", word, word);
    return REFUSE(error, "there is no command '%s'; did you mean %s?", word, nearest);
}

static int find_flag(Command command, const char *word, const Option **found, Error *error) {
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    const char *nearest = NULL;
    int shortest = 3;
    EACH_FLAG(flag, command) {
        *found = flag;
        if (!strcmp(name, flag->name)) return STATUS_OK;
        int distance = spelling_distance(name, flag->name);
        if (distance < shortest) {
            nearest = flag->name;
            shortest = distance;
        }
    }
    if (nearest) return REFUSE(error, "%s takes no %s; did you mean %s?", COMMANDS[command].name, name, nearest);
    return REFUSE(error, "%s takes no %s; see `trainer %s --help`", COMMANDS[command].name, name,
                  COMMANDS[command].name);
}

// Takes the flag at argv[*at], with its value after an equals sign or in the next word.
static int take_flag(CommandLine *line, char **argv, int *at, Error *error) {
    const Option *flag = NULL;
    TRY(find_flag(line->command, argv[*at], &flag, error));
    void *field = (char *)&line->arguments + flag->field;
    const char *equals = strchr(argv[*at], '=');
    if (flag->use == SWITCH) {
        *(bool *)field = true;
        return equals ? REFUSE(error, "%s takes no value", flag->name) : STATUS_OK;
    }
    const char *value = equals ? equals + 1 : argv[++*at];
    if (!value || !*value || (!equals && !strncmp(value, "--", 2)))
        return REFUSE(error, "%s needs a value: %s %s", flag->name, flag->name, flag->value);
    if (flag->use == REPEATED) {
        Words *words = field;
        words->items[words->count++] = value;
        return STATUS_OK;
    }
    if (*(const char **)field) return REFUSE(error, "%s is given twice", flag->name);
    *(const char **)field = value;
    return STATUS_OK;
}

static int check_complete(const CommandLine *line, Error *error) {
    const Arguments *arguments = &line->arguments;
    const char *name = COMMANDS[line->command].name, *operand = COMMANDS[line->command].operand;
    int allowed = !operand ? 0 : COMMANDS[line->command].several ? INT_MAX : 1;
    if (arguments->operands.count > allowed)
        return REFUSE(error, "%s has no use for '%s'; see `trainer %s --help`", name,
                      arguments->operands.items[allowed], name);
    if (operand && !arguments->operands.count)
        return REFUSE(error, "%s needs a %s; see `trainer %s --help`", name, operand, name);
    EACH_FLAG(flag, line->command) {
        if (flag->use == NEEDED && !*(const char *const *)((const char *)arguments + flag->field))
            return REFUSE(error, "%s needs %s %s; see `trainer %s --help`", name, flag->name, flag->value, name);
    }
    if (arguments->resume && arguments->force)
        return REFUSE(error, "--resume keeps a run and --force overwrites it; give one");
    return STATUS_OK;
}

static int parse_help(CommandLine *line, const char *topic, Error *error) {
    bool itself = !topic || *topic == '-' || !strcmp(topic, "help");
    line->wish = itself ? WISH_OVERVIEW : !strcmp(topic, "settings") ? WISH_SETTINGS : WISH_HELP;
    return line->wish == WISH_HELP ? find_command(topic, &line->command, error) : STATUS_OK;
}

static int make_room(CommandLine *line, int argc, Error *error) {
    Arguments *arguments = &line->arguments;
    Words *lists[] = {&arguments->operands, &arguments->sets, &arguments->grids, &arguments->shapes,
                      &arguments->splits};
    line->storage = calloc((size_t)argc * COUNT_OF(lists), sizeof *line->storage);
    if (!line->storage) return FAIL(error, "out of memory");
    for (int list = 0; list < COUNT_OF(lists); list++) lists[list]->items = line->storage + list * argc;
    return STATUS_OK;
}

int command_line_parse(CommandLine *line, int argc, char **argv, Error *error) {
    memset(line, 0, sizeof *line);
    if (argc < 2) return REFUSE(error, "to train, give --config FILE; `trainer --help` lists the commands");
    if (!strcmp(argv[1], "help")) return parse_help(line, argv[2], error);
    bool named = argv[1][0] != '-';
    if (named) TRY(find_command(argv[1], &line->command, error));
    for (int at = 1; at < argc && strcmp(argv[at], "--") != 0; at++) {
        if (!strcmp(argv[at], "--help") || !strcmp(argv[at], "-h")) line->wish = named ? WISH_HELP : WISH_OVERVIEW;
        if (!strcmp(argv[at], "--version")) line->wish = WISH_VERSION;
    }
    if (line->wish) return STATUS_OK;

    TRY(make_room(line, argc, error));
    Words *operands = &line->arguments.operands;
    bool flags = true;
    for (int at = 1 + named; at < argc; at++) {
        if (flags && !strcmp(argv[at], "--"))
            flags = false;
        else if (flags && argv[at][0] == '-' && argv[at][1])
            TRY(take_flag(line, argv, &at, error));
        else
            operands->items[operands->count++] = argv[at];
    }
    return check_complete(line, error);
}

void command_line_free(CommandLine *line) { free(line->storage); }
