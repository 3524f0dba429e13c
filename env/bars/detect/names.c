#include "env/bars/detect/names.h"

const char *const PRICE_NAMES[PRICES] = {"open", "high", "low", "close"};

// Whole names, without spaces, punctuation or what is in brackets. Latin names lose their accented letters, so that
// UTF-8 and Windows' code pages agree: Eröffnung is erffnung.
typedef struct {
    Meaning meaning;
    const char *names;
} Names;

static const Names WHOLE[] = {
    {{ROLE_OPEN, RANK_EXACT}, "open"},
    {{ROLE_HIGH, RANK_EXACT}, "high"},
    {{ROLE_LOW, RANK_EXACT}, "low"},
    {{ROLE_CLOSE, RANK_EXACT}, "close"},
    {{ROLE_VOLUME, RANK_EXACT}, "volume vol periodvolume"},
    {{ROLE_SYMBOL, RANK_EXACT}, "symbol ticker"},
    {{ROLE_ROLL, RANK_EXACT}, "roll"},
    {{ROLE_TIME, RANK_EXACT}, "time date datetime timestamp tsevent opentime timeopen starttime timeperiodstart"},
    {{ROLE_OPEN, RANK_SYNONYM},
     "o op opn opening first openprice priceopen openingprice pxopen erster erffnung eroeffnung erffnungskurs "
     "ouverture "
     "ouv apertura abertura otwarcie открытие Открытие Откр 开盘 开盘价 開盤 開盤價 始値 시가"},
    {{ROLE_HIGH, RANK_SYNONYM},
     "h hi max maximum highest highprice pricehigh pxhigh hoch hchst hchstkurs tageshoch haut plushaut mximo mxima "
     "maximo "
     "maxima massimo hoog najwyzszy максимум Максимум Макс 最高 最高价 最高價 高値 고가"},
    {{ROLE_LOW, RANK_SYNONYM},
     "l lo min minimum lowest lowprice pricelow pxlow tief tiefst tiefstkurs tagestief bas plusbas mnimo mnima minimo "
     "minima laag najnizszy минимум Минимум Мин 最低 最低价 最低價 安値 저가"},
    {{ROLE_CLOSE, RANK_SYNONYM},
     "c cl cls closing closelast closeprice priceclose closingprice schluss schlusskurs clture cloture fermeture "
     "cierre "
     "chiusura fechamento slot zamkniecie закрытие Закрытие 收盘 收盘价 收盤 收盤價 終値 종가"},
    {{ROLE_CLOSE, RANK_MID}, "last latest lastprice pxlast ltp letzter zuletzt dernier ltimo ultimo"},
    {{ROLE_CLOSE, RANK_FALLBACK}, "price settle settlement kurs cours precio Цена"},
    {{ROLE_VOLUME, RANK_SYNONYM},
     "v volumen volumes realvolume totalvolume basevolume volumefrom pxvolume sharestraded noofshares numberofshares "
     "tottrdqty "
     "totaltradedquantity stcke stuecke volumi wolumen объем Объем Объём 成交量 出来高 거래량"},
    {{ROLE_VOLUME, RANK_FALLBACK}, "tickvol tickvolume tickqty totalticks ticks qty quantity size shares amount"},
    {{ROLE_UP, RANK_EXACT}, "up upvol upvolume"},
    {{ROLE_DOWN, RANK_EXACT}, "down downvol downvolume"},
    {{ROLE_ADJUSTED, RANK_EXACT}, "adjclose adjustedclose closeadj adjusted"},
    {{ROLE_SYMBOL, RANK_SYNONYM},
     "sym rawsymbol localsymbol tradingsymbol contract pair instrument ric tscode 代码 股票代码"},
    {{ROLE_SYMBOL, RANK_FALLBACK}, "name code stock asset security"},
    {{ROLE_TIME, RANK_SYNONYM},
     "t ts dt hour unix epoch mts start begin localtime gmttime utc dtyyyymmdd yyyymmdd hhmmss hhmm datum zeit "
     "uhrzeit "
     "fecha hora data ora heure tijd czas дата Дата время Время 日期 时间 時間 日付 時刻 日時 날짜 일자"},
    {{ROLE_TIME, RANK_MID}, "d day"},
    {{ROLE_YEAR, RANK_EXACT}, "year"},
    {{ROLE_MONTH, RANK_EXACT}, "month"},
    {{ROLE_CONTRACT, RANK_EXACT}, "instrumentid conid expiry expirydt expirydate expiration contractmonth delivery"},
    {{ROLE_ADJUSTED, RANK_SYNONYM}, "adjcp adjc adjprice adjustedprice adjcloseprice closeadjusted aclose"},
    {{ROLE_ADJUSTED_VOLUME, RANK_PART}, "adjvolume adjvol adjustedvolume volumeadj volumeadjusted"},
    {{ROLE_COMPLETE, RANK_PART}, "complete completed iscomplete isclosed isfinal finished confirm confirmed"},
    {{ROLE_SPLIT, RANK_PART}, "split splits stocksplit stocksplits splitfactor splitratio splitcoef splitcoefficient"},
    {{ROLE_SYMBOL, RANK_PART},
     "tic symb symbols tickers tickersymbol symbolname symbolid stocksymbol stockcode stockid actsymbol instid "
     "instrumentname currencypair orderbookid scrip scripcode permno secid securityid gvkey"},
    {{ROLE_CONTRACT, RANK_SYNONYM}, "contractid contractcode contractsymbol deliverymonth expirationdate maturity"},
    {{ROLE_FACTOR, RANK_SYNONYM},
     "adjfactor adjustfactor adjustmentfactor adjustingfactor cumadjfactor cumfactor cumulativefactor hfqfactor "
     "qfqfactor backadjustfactor foreadjustfactor cfacpr dlycumfacpr ajexdi 复权因子"},
    {{ROLE_DIVIDEND, RANK_SYNONYM},
     "dividend dividends div divcash divamt dividendamount cashdividend cashdiv exdividend distribution distributions "
     "dlyorddivamt dividende dividendo 分红"},
    {{ROLE_MEMBER, RANK_EXACT}, "member ismember"},
    {{ROLE_MEMBER, RANK_SYNONYM},
     "membership indexmember inindex isinindex universe inuniverse isinuniverse constituent isconstituent insp500 "
     "incsi300 investable 成分股"},
    {{ROLE_HALTED, RANK_SYNONYM},
     "untradable untradeable suspended issuspended suspend suspendflag suspension halt halted ishalted paused ispaused "
     "停牌 是否停牌"},
    {{ROLE_TRADING, RANK_SYNONYM},
     "istrading tradestatus tradingstatus tradable tradeable istradable istradeable cantrade 交易状态"},
    {{ROLE_ENDING, RANK_SYNONYM}, "dlret delret delistret delistingret delistreturn delistingreturn"},
    {{ROLE_FUNDING_WITHIN, RANK_EXACT}, "fundingwithin"},
    // CRSP's
    {{ROLE_OPEN, RANK_SYNONYM}, "openprc dlyopen"},
    {{ROLE_HIGH, RANK_SYNONYM}, "askhi dlyhigh"},
    {{ROLE_LOW, RANK_SYNONYM}, "bidlo dlylow"},
    {{ROLE_CLOSE, RANK_SYNONYM}, "prc dlyprc"},
    {{ROLE_CLOSE, RANK_MID}, "dlyclose"},
    {{ROLE_VOLUME, RANK_SYNONYM}, "dlyvol"},
    {{ROLE_TIME, RANK_SYNONYM}, "dlycaldt"},
};

enum { MOST_NAME = 96, MOST_WORDS = 8 };

typedef struct {
    char letters[MOST_NAME];
    Span whole, words[MOST_WORDS];
    int count;
} Folded;

// Words end at punctuation, and where a capital follows a small letter. Digits are left out, as in "1. open", but for
// those after a word: close_20 is no close.
static void fold(Span name, Folded *folded) {
    bool latin = false, bracketed = false, parted = true;
    for (const char *at = name.at; at < name.end && *at != '('; at++) latin = latin || is_letter(*at);
    char *out = folded->letters;
    folded->count = 0;
    for (const char *at = name.at; at < name.end && out < folded->letters + MOST_NAME; at++) {
        if ((*at == '(' || *at == '[') && folded->count) bracketed = true;
        bool kept = !bracketed && (latin ? is_letter(*at) || (is_digit(*at) && folded->count) : is_wide(*at));
        if (*at == ')' || *at == ']') bracketed = false;
        if (!kept) {
            parted = parted || !is_wide(*at);
            continue;
        }
        if (parted || (*at != lower(*at) && at[-1] == lower(at[-1]) && is_letter(at[-1]))) {
            if (folded->count == MOST_WORDS) break;
            folded->words[folded->count++].at = out;
        }
        parted = false;
        *out++ = lower(*at);
        folded->words[folded->count - 1].end = out;
    }
    folded->whole = (Span){folded->letters, out};
}

static bool says(const Folded *name, const char *words) {
    for (int i = 0; i < name->count; i++)
        if (span_among(name->words[i], words)) return true;
    return false;
}

static Meaning price_meaning(const Folded *name, Role role) {
    if (says(name, "adj adjusted")) return (Meaning){role == ROLE_CLOSE ? ROLE_ADJUSTED : role, RANK_FALLBACK};
    return (Meaning){role, says(name, "mid")   ? RANK_MID
                           : says(name, "bid") ? RANK_BID
                           : says(name, "ask") ? RANK_FALLBACK
                                               : RANK_PART};
}

static Meaning meaning_of_words(const Folded *name) {
    const Meaning none = {ROLE_NONE, RANKS};
    if (says(name, "time date datetime timestamp ts unix epoch start")) {
        if (says(name, "expiry expiration maturity zone frame")) return none;
        return (Meaning){ROLE_TIME, says(name, "close end recv updated created") ? RANK_FALLBACK : RANK_PART};
    }
    if (says(name,
             "interest int prev previous prior next lag change chg pct percent week wk 52 52w ratio return ma sma ema "
             "avg average band limit"))
        return none;
    if (says(name, "member membership constituent universe"))
        return says(name, "not non new ex former was ever out") ? none : (Meaning){ROLE_MEMBER, RANK_PART};
    if (says(name, "volume vol")) {
        if (says(name, "taker buy sell bid ask weighted implied")) return none;
        return (Meaning){ROLE_VOLUME,
                         says(name, "quote tick usd usdt currency adj adjusted to") ? RANK_FALLBACK : RANK_PART};
    }
    bool sided = name->count == 2 && says(name, "mid bid ask");
    for (int role = 0; role < PRICES; role++) {
        char initial[] = {PRICE_NAMES[role][0], 0};
        if (says(name, PRICE_NAMES[role]) || (sided && says(name, initial))) return price_meaning(name, (Role)role);
    }

    return says(name, "bid ask size qty quantity side spread") ? (Meaning){ROLE_NONE, RANK_EXACT} : none;
}

Meaning name_meaning(Span name) {
    Folded folded;
    fold(name, &folded);
    for (int i = 0; i < COUNT_OF(WHOLE) && folded.count; i++)
        if (span_among(folded.whole, WHOLE[i].names)) return WHOLE[i].meaning;
    // bidopen and askclose, written as one word
    Span rest = folded.whole;
    if (folded.count == 1 && (span_take(&rest, "bid") || span_take(&rest, "ask") || span_take(&rest, "mid"))) {
        folded.words[0].end = rest.at;
        folded.words[folded.count++] = rest;
    }
    Meaning meaning = meaning_of_words(&folded);
    bool ends = meaning.role == ROLE_NONE && name_tells_end(name) && !says(&folded, "close");
    return ends ? (Meaning){ROLE_TIME, RANK_FALLBACK} : meaning;
}

bool name_tells_end(Span name) {
    Folded folded;
    fold(name, &folded);
    return span_among(folded.whole, "closetime timeclose endtime timeend end barend periodend") ||
           (says(&folded, "close closing end ending") && says(&folded, "time date datetime timestamp ts"));
}

bool name_is_permanent_id(Span name) {
    Folded folded;
    fold(name, &folded);
    return span_among(folded.whole, "permno lpermno permaticker permid securityid secid");
}

bool name_is_zone(Span name) {
    Folded folded;
    fold(name, &folded);
    return span_among(folded.whole, "timezone zone tz");
}
