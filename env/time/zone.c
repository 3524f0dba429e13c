// Time zones, from the system's TZif files (RFC 8536). The C library would read them only through the process's TZ.
#include "env/time/zone.h"
#include "base/system/system.h"

#include <string.h>

enum { MOST_ZONE_BYTES = 32768, TZIF_HEADER = 44, MOST_OFFSET = 26 * 3600 };

static const char LETTERS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz";

// The parsers of the POSIX rule pass NULL along once anything fails.
static const char *take_char(const char *at, char wanted) { return at && *at == wanted ? at + 1 : NULL; }

static const char *take_number(const char *at, int low, int high, int *number) {
    if (!at || *at < '0' || *at > '9') return NULL;
    for (*number = 0; *at >= '0' && *at <= '9' && *number <= high; at++) *number = 10 * *number + (*at - '0');
    return *number >= low && *number <= high ? at : NULL;
}

// [+-]h[:mm[:ss]]
static const char *take_span(const char *at, int32_t *seconds) {
    if (!at) return NULL;
    int sign = *at == '-' ? -1 : 1, hours = 0, minutes = 0, rest = 0;
    at = take_number(at + (*at == '-' || *at == '+'), 0, 167, &hours);
    if (at && *at == ':') at = take_number(at + 1, 0, 59, &minutes);
    if (at && *at == ':') at = take_number(at + 1, 0, 59, &rest);
    *seconds = sign * (3600 * hours + 60 * minutes + rest);
    return at;
}

static const char *take_abbreviation(const char *at) {
    return *at == '<' ? take_char(strchr(at, '>'), '>') : at + strspn(at, LETTERS);
}

static const char *take_change(const char *at, ClockChange *change) {
    if (!(at = take_char(at, ','))) return NULL;
    *change = (ClockChange){.kind = (char)(*at == 'M' || *at == 'J' ? *at++ : 'D'), .seconds = 7200};
    if (change->kind == 'M') {
        at = take_number(at, 1, 12, &change->month);
        at = take_number(take_char(at, '.'), 1, 5, &change->week);
        at = take_number(take_char(at, '.'), 0, 6, &change->day);
    } else {
        at = take_number(at, change->kind == 'J', 365, &change->day);
    }
    return at && *at == '/' ? take_span(at + 1, &change->seconds) : at;
}

// As EST5EDT,M3.2.0,M11.1.0 and a line end. POSIX counts offsets westward.
static bool read_rule(const char *at, Zone *zone) {
    if (*at == '\n') return true;
    int32_t west = 0;
    if (!(at = take_span(take_abbreviation(at), &west))) return false;
    zone->standard = -west;
    zone->daylight = 3600 - west;
    if (*at == '\n') return true;
    at = take_abbreviation(at);
    if (at && *at != ',') {
        at = take_span(at, &west);
        zone->daylight = -west;
    }
    zone->seasonal = true;
    return take_char(take_change(take_change(at, &zone->spring), &zone->autumn), '\n');
}

static int64_t big_endian(const unsigned char *at, int bytes) {
    uint64_t value = at[0] & 0x80U ? UINT64_MAX : 0;
    for (int i = 0; i < bytes; i++) value = value << 8U | at[i];
    return (int64_t)value;
}

typedef struct {
    int64_t leaps, times, types, bytes;
} Block;

// The counts in the header at `at`. Times are `width` bytes wide.
static bool read_block(const unsigned char *at, int64_t room, int width, Block *block) {
    if (room < TZIF_HEADER || memcmp(at, "TZif", 4) != 0) return false;
    int64_t count[6];
    for (int i = 0; i < 6; i++) count[i] = (uint32_t)big_endian(at + 20 + 4 * i, 4);
    *block = (Block){count[2], count[3], count[4], TZIF_HEADER + count[0] + count[1] + count[5]};
    block->bytes += block->leaps * (width + 4) + block->times * (width + 1) + block->types * 6;
    return block->bytes < room;
}

// `file` is followed by a zero. The first block, of 32-bit times, is there for old readers.
static bool read_tzif(const unsigned char *file, int64_t size, Zone *zone) {
    Block old, block;
    if (!read_block(file, size, 4, &old) || !read_block(file + old.bytes, size - old.bytes, 8, &block)) return false;
    if (block.leaps || !block.types || block.times > MOST_TRANSITIONS) return false;
    const unsigned char *times = file + old.bytes + TZIF_HEADER, *kinds = times + 8 * block.times;
    const unsigned char *types = kinds + block.times, *footer = file + old.bytes + block.bytes;
    zone->transitions = (int)block.times;
    zone->offset[0] = (int32_t)big_endian(types, 4);
    for (int i = 0; i < zone->transitions; i++) {
        if (kinds[i] >= block.types) return false;
        zone->at[i] = big_endian(times + 8 * i, 8);
        zone->offset[i + 1] = (int32_t)big_endian(types + 6 * kinds[i], 4);
    }
    return *footer == '\n' && read_rule((const char *)footer + 1, zone);
}

// UTC, GMT+2, -05:00 or +0530, counted eastward as people do.
static bool read_fixed(const char *name, Zone *zone) {
    static const char *const PREFIXES[] = {"UTC", "GMT", "utc", "gmt", "Utc"};
    for (int i = 0; i < COUNT_OF(PREFIXES); i++)
        if (!strncmp(name, PREFIXES[i], 3)) name += 3;
    if (!*name || !strcmp(name, "Z")) return true;
    if (*name != '+' && *name != '-') return false;
    char spelt[] = {name[0], 'h', 'h', ':', 'm', 'm', 0};
    if (strlen(name) == 5 && !strchr(name, ':')) {
        memcpy(spelt + 1, name + 1, 2);
        memcpy(spelt + 4, name + 3, 2);
        name = spelt;
    }
    const char *end = take_span(name, &zone->offset[0]);
    return end && !*end && zone->offset[0] > -MOST_OFFSET && zone->offset[0] < MOST_OFFSET;
}

// Old names, which some systems keep in a package of their own.
static const char *present_name(const char *name) {
    static const char *const RENAMED[][2] = {
        {"US/Eastern", "America/New_York"},
        {"US/Central", "America/Chicago"},
        {"US/Mountain", "America/Denver"},
        {"US/Pacific", "America/Los_Angeles"},
        {"US/Alaska", "America/Anchorage"},
        {"US/Arizona", "America/Phoenix"},
        {"US/Hawaii", "Pacific/Honolulu"},
        {"US/Michigan", "America/Detroit"},
        {"EST5EDT", "America/New_York"},
        {"CST6CDT", "America/Chicago"},
        {"MST7MDT", "America/Denver"},
        {"PST8PDT", "America/Los_Angeles"},
        {"EST", "America/Panama"},
        {"MST", "America/Phoenix"},
        {"HST", "Pacific/Honolulu"},
        {"Canada/Eastern", "America/Toronto"},
        {"Canada/Central", "America/Winnipeg"},
        {"Canada/Mountain", "America/Edmonton"},
        {"Canada/Pacific", "America/Vancouver"},
        {"Canada/Atlantic", "America/Halifax"},
        {"America/Montreal", "America/Toronto"},
        {"Brazil/East", "America/Sao_Paulo"},
        {"Mexico/General", "America/Mexico_City"},
        {"Chile/Continental", "America/Santiago"},
        {"America/Buenos_Aires", "America/Argentina/Buenos_Aires"},
        {"GB", "Europe/London"},
        {"GB-Eire", "Europe/London"},
        {"Eire", "Europe/Dublin"},
        {"Portugal", "Europe/Lisbon"},
        {"Poland", "Europe/Warsaw"},
        {"Turkey", "Europe/Istanbul"},
        {"W-SU", "Europe/Moscow"},
        {"Europe/Kiev", "Europe/Kyiv"},
        {"WET", "Europe/Lisbon"},
        {"CET", "Europe/Brussels"},
        {"MET", "Europe/Brussels"},
        {"EET", "Europe/Athens"},
        {"Israel", "Asia/Jerusalem"},
        {"Egypt", "Africa/Cairo"},
        {"Iran", "Asia/Tehran"},
        {"Asia/Calcutta", "Asia/Kolkata"},
        {"Asia/Katmandu", "Asia/Kathmandu"},
        {"Asia/Dacca", "Asia/Dhaka"},
        {"Asia/Saigon", "Asia/Ho_Chi_Minh"},
        {"Asia/Chongqing", "Asia/Shanghai"},
        {"PRC", "Asia/Shanghai"},
        {"ROC", "Asia/Taipei"},
        {"ROK", "Asia/Seoul"},
        {"Japan", "Asia/Tokyo"},
        {"Hongkong", "Asia/Hong_Kong"},
        {"Singapore", "Asia/Singapore"},
        {"Australia/NSW", "Australia/Sydney"},
        {"Australia/ACT", "Australia/Sydney"},
        {"Australia/Victoria", "Australia/Melbourne"},
        {"Australia/Queensland", "Australia/Brisbane"},
        {"Australia/West", "Australia/Perth"},
        {"NZ", "Pacific/Auckland"},
        {"Universal", "Etc/UTC"},
        {"Zulu", "Etc/UTC"},
        {"Greenwich", "Etc/GMT"},
    };
    for (int i = 0; i < COUNT_OF(RENAMED); i++)
        if (!strcmp(name, RENAMED[i][0])) return RENAMED[i][1];
    return name;
}

// The size, or 0 where there is no such zone.
static size_t load_file(const char *name, unsigned char *bytes) {
    // "localtime" is whatever the machine is set to.
    if (strchr(name, '.') || !strchr(LETTERS, *name) || strstr(name, "localtime")) return 0;
    size_t size = system_zone_file(name, bytes, MOST_ZONE_BYTES);
    if (!size) size = system_zone_file(present_name(name), bytes, MOST_ZONE_BYTES);
    bytes[size] = 0;
    return size;
}

int zone_load(const char *name, Zone *zone, Error *error) {
    memset(zone, 0, sizeof *zone);
    if (!name || read_fixed(name, zone)) return STATUS_OK;
    unsigned char bytes[MOST_ZONE_BYTES + 1];
    size_t size = load_file(name, bytes);
    if (!size && !load_file("Etc/UTC", bytes))
        return REFUSE(error, "the time zone '%s' needs the system's zone files: install the package tzdata", name);
    if (!size)
        return REFUSE(error,
                      "'%s' is not a time zone: give a name such as America/New_York or Europe/London, spelt as "
                      "in the tz database, or an offset such as UTC+2",
                      name);
    if (!read_tzif(bytes, (int64_t)size, zone))
        return REFUSE(error, "the file of the time zone '%s' is damaged, or counts leap seconds", name);
    return STATUS_OK;
}

// By the clocks as they read before the change.
static int64_t change_time(const ClockChange *change, int year) {
    int64_t day = days_from_date((Date){year, change->kind == 'M' ? change->month : 1, 1});
    if (change->kind == 'M') {
        int64_t first = floor_modulo(change->day - (day + 4), 7); // 1 January 1970 was a Thursday
        int64_t later = first + 7 * (change->week - 1);
        day += later < days_in_month(year, change->month) ? later : later - 7;
    } else if (change->kind == 'J') {
        day += change->day - 1 + (change->day >= 60 && days_in_month(year, 2) == 29);
    } else {
        day += change->day;
    }
    return day * SECONDS_A_DAY + change->seconds;
}

static int32_t seasonal_offset(const Zone *zone, int64_t time) {
    int year = date_from_days(floor_divide(time + zone->standard, SECONDS_A_DAY)).year;
    int64_t spring = change_time(&zone->spring, year) - zone->standard;
    int64_t autumn = change_time(&zone->autumn, year) - zone->daylight;
    bool summer = spring < autumn ? time >= spring && time < autumn : time >= spring || time < autumn;
    return summer ? zone->daylight : zone->standard;
}

int32_t zone_offset(const Zone *zone, int64_t time) {
    int low = 0, high = zone->transitions;
    while (low < high) {
        int middle = (low + high) / 2;
        if (zone->at[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low == zone->transitions && zone->seasonal ? seasonal_offset(zone, time) : zone->offset[low];
}

int zone_resolve(const Zone *zone, int64_t local, int64_t times[2]) {
    int32_t before = zone_offset(zone, local - SECONDS_A_DAY), after = zone_offset(zone, local + SECONDS_A_DAY);
    times[0] = times[1] = local - before;
    if (before == after) return 1;
    int count = zone_offset(zone, local - before) == before;
    if (zone_offset(zone, local - after) == after) times[count++] = local - after;
    return count;
}
