// trainer eval and trainer explain: what a saved policy earns, and what it rests on.
#include "trainer/cli/commands/commands.h"
#include "trainer/cli/console.h"
#include "trainer/evaluate/evaluate.h"
#include "trainer/evaluate/explanation.h"

int command_eval(const Arguments *arguments, Error *error) {
    EvalRequest request = {.source = arguments->operands.items[0],
                           .out = arguments->out,
                           .data = arguments->data,
                           .from = arguments->from,
                           .to = arguments->to,
                           .assignments = arguments->sets.items,
                           .assignment_count = arguments->sets.count,
                           .force = arguments->force,
                           .listener = console_listener()};
    Backtest result;
    Text text = {0};
    TRY(evaluate(&request, &result, error));
    backtest_describe(&result, &text);
    return console_result(&text, STATUS_OK, error);
}

int command_explain(const Arguments *arguments, Error *error) {
    Explanation explanation;
    Text text = {0};
    TRY(explain_source(arguments->operands.items[0], &explanation, console_listener(), error));
    (arguments->json ? explanation_json : explanation_describe)(&explanation, &text);
    return console_result(&text, STATUS_OK, error);
}
