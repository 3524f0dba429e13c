#include "trainer/live/lines.h"

#include "base/text/json.h"
#include "trainer/live/journal/sheet.h"

void line_of_header(Text *text, LineForm form) {
    if (form.json) return;
    text_add(text, form.basket ? "time,action,units,equity,forced,symbol" : "time,action,units,equity,forced");
    for (int action = 0; form.values && action < ACTIONS; action++) text_printf(text, ",value_%s", action_name(action));
    text_add(text, form.values ? ",agreement\n" : "\n");
}

static void answer_as_json(Text *text, LineForm form, const Track *track, const char *time) {
    const Answer *answer = &track->answer;
    Json json = {.text = text, .one_line = true};
    json_begin_object(&json, NULL);
    json_string(&json, "time", time);
    json_string(&json, "action", action_name(answer->action));
    json_number(&json, "units", answer->units);
    json_number(&json, "equity", answer->equity);
    json_string(&json, "forced", answer_reason_name(answer->reason));
    if (form.basket) json_string(&json, "symbol", track->symbol);
    if (isnan(answer->agreement)) {
        json_null(&json, "values");
    } else {
        json_begin_object(&json, "values");
        for (int action = 0; action < ACTIONS; action++)
            json_number(&json, action_name(action), answer->values[action]);
        json_end(&json);
    }
    json_number(&json, "agreement", answer->agreement);
    json_end(&json);
}

void line_of_answer(Text *text, LineForm form, const Track *track) {
    const Answer *answer = &track->answer;
    char time[TIME_TEXT];
    time_format(answer->time, time);
    if (form.json) {
        answer_as_json(text, form, track, time);
        return;
    }
    text_printf(text, "%s,%s,%s,%s,%s", time, action_name(answer->action), number_text(answer->units).text,
                number_text(answer->equity).text, answer_reason_name(answer->reason));
    if (form.basket) {
        text_add(text, ",");
        text_csv_cell(text, track->symbol);
    }
    for (int column = 0; form.values && column <= ACTIONS; column++) {
        text_add(text, ",");
        text_csv_number(text, column < ACTIONS ? answer->values[column] : answer->agreement);
    }
    text_add(text, "\n");
}

void line_of_sync(Text *text, LineForm form) {
    text_add(text, !form.json ? "sync\n" : form.basket ? "{\"sync\":true,\"basket\":true}\n" : "{\"sync\":true}\n");
}

void line_of_note(Text *text, const char *note, bool refused) {
    Json json = {.text = text, .one_line = true};
    json_begin_object(&json, NULL);
    json_string(&json, "note", note);
    if (refused) json_flag(&json, "refused", true);
    json_end(&json);
}

static bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

static Span take_word(Span *rest) {
    while (rest->at < rest->end && is_blank(*rest->at)) rest->at++;
    Span word = {rest->at, rest->at};
    while (word.end < rest->end && !is_blank(*word.end)) word.end++;
    rest->at = word.end;
    return word;
}

// A header of columns with spaces between them may begin with "account" too, and has no equals sign.
LineKind line_kind(Span line) {
    Span first = take_word(&line), second = take_word(&line);
    static const char *const WORDS[] = {
        [LINE_SYNC] = "sync", [LINE_END] = "end", [LINE_HISTORY] = "history", [LINE_LIVE] = "live"};
    for (int kind = LINE_SYNC; kind < COUNT_OF(WORDS); kind++)
        if (span_among(first, WORDS[kind]) && span_empty(second)) return (LineKind)kind;
    if (span_among(first, "end") && span_among(second, "period") && span_empty(take_word(&line)))
        return LINE_END_PERIOD;
    if (!span_among(first, "account")) return LINE_OTHER;
    return span_empty(second) || memchr(second.at, '=', (size_t)(line.end - second.at)) ? LINE_ACCOUNT : LINE_OTHER;
}

int line_read_account(Span line, bool basket, BrokerReport *report, Error *error) {
    *report = NOTHING_TOLD;
    take_word(&line);
    for (Span word = take_word(&line); !span_empty(word); word = take_word(&line)) {
        if (span_take(&word, "position=")) {
            TRY(read_figure("position", word, false, &report->position, error));
        } else if (span_take(&word, "equity=")) {
            TRY(read_figure("equity", word, true, &report->equity, error));
        } else if (span_take(&word, "deposit=")) {
            TRY(read_figure("deposit", word, false, &report->deposit, error));
        } else if (span_take(&word, "split=")) {
            TRY(read_figure("split", word, true, &report->split, error));
        } else if (span_take(&word, "dividend=")) {
            TRY(read_figure("dividend", word, true, &report->dividend, error));
        } else if (span_take(&word, "symbol=")) {
            while (line.end > word.at && is_blank(line.end[-1])) line.end--;
            snprintf(report->symbol, sizeof report->symbol, "%.*s", (int)(line.end - word.at), word.at);
            break;
        } else {
            return REFUSE(error, "it takes position=, equity=, deposit=, split=, dividend= and symbol=, and not '%s'",
                          shown(word).text);
        }
    }
    if (basket && is_of_instrument(report) && !*report->symbol)
        return REFUSE(error, "in a basket a position, a split or a dividend needs its symbol=");
    return STATUS_OK;
}
