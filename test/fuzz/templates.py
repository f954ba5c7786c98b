"""The expressions and aggregates that queries are made of, by the kind of their result.

In a template, $kind is an operand, $T one of any kind (the same throughout), and $1 the first operand again.
$kind= is a normalized operand, #kind a constant, {a|b} a choice, and @name one of WORDS.
SAFE templates never raise an error, whatever their operands.
"""

from support.sandbox import icu_version

WORDS = {
    "collation": ['"C"', '"en_US"', *(['"en-x-icu"'] if icu_version("postgres") else [])],
    "compare": ["=", "<>", "<", "<=", ">", ">="],
    "like": ["'%'", "''", "'_'", "'a%'", "'%a'", "'%b%'", "'a_'", "'a\\_b'", "'5\\%'", "'%é%'", "'_本%'", "'%e%e%'",
             "'twelve bytes_'", "'%SS%'", "'i%'", "'a '"],
    "regex": ["'a'", "'^a'", "'b$'", "'^$'", "'^\\d+$'", "'[a-z]+'", "'[[:upper:]]'", "'a|ab'", "'^.$'", "'e.b'",
              "'\\s'", "'\\w{2,}'", "'(l).*\\1'", "'(?i)É'", "'\\mb'", "'[^a]*?b'", "'(a)(b)?'"],
    "digits": ["'^[0-9]{1,4}$'"],
    "date_field": ["year", "quarter", "month", "week", "day", "dow", "isodow", "doy", "isoyear", "decade", "century",
                   "millennium", "epoch", "julian"],
    "time_field": ["hour", "minute", "second", "milliseconds", "microseconds", "epoch"],
    "unit": ["'millennium'", "'century'", "'decade'", "'year'", "'quarter'", "'month'", "'week'", "'day'", "'hour'",
             "'minute'", "'second'", "'milliseconds'"],
    "zone": ["'UTC'", "'America/New_York'", "'Asia/Kolkata'", "'Australia/Lord_Howe'", "'EST'", "'+03'"],
    "date_format": ["'YYYY-MM-DD'", "'YYYY-MM'", "'HH24:MI:SS'", "'YYYY-MM-DD HH24:MI:SS.US'", "'Mon DD, YYYY'",
                    "'FMDay FMMonth'", "'Dy HH12 AM'", "'IYYY-IW'", "'YYYY\"Q\"Q'", "'DDD D MS'"],
    "number_format": ["'999'", "'FM990.00'", "'9,999.9'", "'0000'"],
    "step": ["'a'", "'b'", "'0'", "0", "1", "-1", "$small", "$text"],
    "document": ["""'1.50'""", """'"a"'""", """'[1, "a", null]'""", """'{"a": [1, {"b": 2}], "0": true}'""", "'[]'"],
    "int": ["$int2", "$int4", "$int8"],
    "number": ["$int2", "$int4", "$int8", "$numeric", "$float4", "$float8"],
    "string": ["$text", "$text", "$varchar", "$char"],
    "point": ["$date", "$timestamp", "$timestamptz"],
    "tame_point": ["$day", "$moment", "$instant"],
}

# For results of any kind.
GENERIC = [
    "CASE WHEN $bool THEN $T ELSE $T END", "CASE WHEN $bool THEN $T WHEN $bool THEN $T END",
    "CASE $small WHEN 1 THEN $T WHEN $small THEN $T ELSE $T END", "coalesce($T, $T)", "nullif($T, $T)",
    "{greatest|least}($T, $T)",
]

SAFE = {
    "bool": [
        *["$T @compare $T", "$T @compare #T"] * 4, *["$bool {AND|OR} $bool"] * 4, "NOT $bool", "$T IS {|NOT} NULL",
        "$bool IS {|NOT} {TRUE|FALSE|UNKNOWN}", "$T IS {|NOT} DISTINCT FROM $T", "$T {|NOT} BETWEEN $T AND $T",
        "$T {|NOT} IN (#T, #T, #T)", "$T {|NOT} IN ($T, $T)", "$T @compare {ANY|ALL} (ARRAY[#T, #T])",
        "$T {|NOT} IN (#T, #T, #T, #T, #T, #T, #T, #T, #T, #T)", "($small, $T) @compare ($small, $T)",
        "@int @compare @int", "@int @compare $numeric", "{$float4|@int|$money} @compare $float8",
        "@string @compare @string", "@point @compare @point", "$text @compare $text COLLATE @collation",
        "@string {|NOT} {LIKE|LIKE|ILIKE} @like", "@string {~|~*|!~} @regex", "starts_with($text, $text)",
        "$text SIMILAR TO '%a_'", "isfinite(@point)", "$int4::boolean",
        "$small <> 0 AND 100 / $1 > 30", "$text ~ @digits AND $1::integer > 5",
        "(CASE WHEN $bool THEN @document ELSE @document END)::jsonb ? $text",
        "(CASE WHEN $bool THEN @document ELSE @document END)::jsonb {@>|<@|=} @document",
        "$T = ANY (CASE WHEN $bool THEN ARRAY[$T, $T] END)", "ARRAY[$T, $T] {@>|<@|&&} ARRAY[$T]",
    ],
    "int2": ["$int2 {&|#} $int2", "~ $int2", "$small::smallint"],
    "small": ["(@int % 4)::integer", "abs($small)", "- $small", "$bool::integer"],
    "int4": [
        "$small {+|-|*} $small", "$int2::integer {+|-|*} $int2", "$int4 % nullif($int4, 0)", "$int4 / {2|7|-3}",
        "CASE WHEN $int2 <> 0 THEN $small / $1 END", "$int4 {&|#} $int4", "$int4 {<<|>>} $small",
        "{length|octet_length|bit_length}({@string|$bytea})", "strpos($text, $text)", "position($bytea IN $bytea)",
        "ascii($text)", "$day - $day", "{$money|$quarter}::integer", "width_bucket($money, 0, 50, 5)",
    ],
    "int8": ["$int4::bigint {+|-|*} $int4", "$int8 % nullif(@int, 0)", "$int8 / {2|-10}", "$int8 {&|#} $int8"],
    "float4": ["@int::real", "- $float4", "abs($float4)", "$quarter::real {+|*} $quarter::real"],
    "float8": [
        "{@int|$float4|$money}::float8", "- $float8", "{abs|ceil|floor|round|trunc|sign|cbrt|atan}($float8)",
        "$quarter {+|-|*} $quarter", "$quarter / nullif($quarter, 0)", "sqrt(abs($float8))", "$float8 + $quarter",
        "date_part('{year|month|dow|hour|second|epoch}', @tame_point)",
    ],
    "quarter": ["$small / 4::float8", "- $quarter"],
    "numeric": [
        *["$numeric {+|-|*} $numeric", "$money {+|-|*} $money"] * 2, "$numeric {+|-|*} @int", "$money * (1 - $money)",
        "$numeric {/|%} nullif($numeric, 0)", "$money / nullif({$money|@int}, 0)", "{@int|$float4|$quarter}::numeric",
        "- $numeric", "{abs|ceil|floor|round|trunc|sign}($numeric)", "{round|trunc}($numeric, $small)",
        "extract(@date_field FROM @tame_point)", "extract(@time_field FROM {$time|$moment|$instant|$interval})",
    ],
    "text": [
        "{upper|lower|initcap|reverse|btrim|ltrim|rtrim|md5}(@string)", "@string || $text", "$text || @int",
        "{left|right}($text, $small)", "substr(@string, $small)", "substr($text, $small, abs($small))",
        "{lpad|rpad}($text, $small, $text)", "{btrim|ltrim|rtrim}($text, $text)", "repeat($varchar, $small % 3)",
        "{replace|translate}($text, $text, $varchar)", "split_part($text, {' '|'e'|''}, {1|2|-1})", "$T::text",
        "concat($T, $text)", "concat_ws('-', $text, $T)", "substring($text FROM @regex)", "to_hex({$int4|$int8})",
        "regexp_replace($text, @regex, {'x'|''|'<\\&>'}{|, 'g'})", "encode($bytea, {'hex'|'base64'})",
        "(CASE WHEN $bool THEN @document ELSE @document END)::jsonb {->>|-> 'a' ->>} @step",
        "jsonb_typeof(concat('[', $money, ']')::jsonb -> @step)", "array_to_string(ARRAY[$T, $T], $text)",
        "ARRAY[$T, $T]::text", "(ARRAY[$text, $text])[$small]",
        "to_char(@tame_point, @date_format)", "to_char({$money|$int2}, @number_format)",
    ],
    "varchar": ["@string::varchar(8)"],
    "char": ["@string::char(4)"],
    "bytea": ["$bytea || $bytea", "substr($bytea, $small, 2)", "sha256($bytea)", "convert_to($text, 'UTF8')"],
    "uuid": ["md5($text)::uuid"],
    "date": ["{$timestamp|$timestamptz}::date", "$day {+|-} $int2"],
    "day": ["$day {+|-} $small", "{$moment|$instant}::date"],
    "time": ["$time {+|-} $interval", "{$moment|$instant}::time"],
    "moment": [
        "{$day|$moment} {+|-} $span", "$day + $time", "date_trunc(@unit, $moment)", "{$day|$instant}::timestamp",
        "$instant AT TIME ZONE @zone", "date_bin('{15 min|1 day|7 h}', $moment, $moment)", "$moment::timestamp(0)",
    ],
    "instant": [
        "$instant {+|-} $span", "date_trunc(@unit, $instant{|, @zone})", "{$day|$moment}::timestamptz",
        "$moment AT TIME ZONE @zone", "date_bin('{15 min|1 day}', $instant, $instant)", "to_timestamp($int4)",
    ],
    "interval": [
        "$span {+|-} $span", "- $span", "$span * {$small|$quarter}", "$span / {2|7}", "$moment - $moment",
        "$instant - $instant", "$time - $time", "age($moment, $moment)", "{justify_days|justify_hours}($span)",
        "make_interval(days => $small, mins => $small)", "date_trunc('{year|day|hour}', $span)",
    ],
}

FALLIBLE = {
    "bool": ["$text::boolean", "$text {LIKE|~} $text", "$numeric @compare $float8"],
    "int2": ["$int2 {+|-|*|/|%} $int2", "- $int2", "abs($int2)", "{@number|$text}::smallint"],
    "int4": [
        "$int4 {+|-|*|/|%} {$int4|$int2}", "- $int4", "abs($int4)", "{@number|$text}::integer", "$date - $date",
        "{gcd|lcm}($int4, $int4)", "get_byte($bytea, $small)", "width_bucket($float8, $float8, $float8, $small)",
    ],
    "int8": ["$int8 {+|-|*|/|%} @int", "@int {-|/} $int8", "- $int8", "abs($int8)", "{@number|$text}::bigint"],
    "float4": ["$float4 {+|-|*|/} $float4", "{@number|$text}::real"],
    "float8": [
        "$float8 {+|-|*|/} {$float8|$float4|@int}", "{$numeric|$text}::float8", "power($float8, $float8)",
        "{sqrt|ln|log|exp|sin|cos|tan|asin|degrees|radians}($float8)", "date_part('{year|hour|epoch}', @point)",
    ],
    "numeric": [
        "$numeric {/|%} {$numeric|@int}", "div($numeric, $numeric)", "{$text|$float8}::numeric",
        "@number::numeric({5,2|18,0|38,10|3,-1})", "{sqrt|ln|log}($numeric)", "power($money, $small)", "exp($money)",
        "extract({@date_field|@time_field} FROM {@point|$interval|$time})",
    ],
    "text": [
        "substr($text, $int4, $int4)", "split_part($text, $text, $small)", "chr($int2)",
        "to_char(@point, @date_format)", "overlay($text PLACING $text FROM $small)", "convert_from($bytea, 'UTF8')",
    ],
    "bytea": ["$text::bytea", "decode($text, 'hex')"],
    "uuid": ["{$text|$uuid::text}::uuid"],
    "date": ["$date {+|-} $int4", "{$text|$date::text}::date", "make_date($int2, $small, $small)"],
    "time": ["{$text|$time::text}::time", "make_time($small, $int2, $quarter)"],
    "timestamp": [
        "{$date|$timestamp} {+|-} $interval", "{$date|$timestamptz|$timestamp::text}::timestamp", "$date + $time",
        "date_trunc(@unit, $timestamp)", "$timestamptz AT TIME ZONE @zone", "date_bin($interval, $timestamp, $moment)",
    ],
    "timestamptz": [
        "$timestamptz {+|-} $interval", "{$date|$timestamp}::timestamptz", "date_trunc(@unit, $timestamptz)",
        "$timestamp AT TIME ZONE @zone", "to_timestamp($float8)",
    ],
    "interval": [
        "$span {*|/} $float8", "$timestamp - $moment", "$timestamptz - $instant", "date_trunc(@unit, $interval)",
    ],
}

# FILTER or OVER can follow any of them.
AGGREGATES = {
    "bool": ["{bool_and|bool_or|every}($bool)"],
    "int4": ["{bit_and|bit_or|bit_xor}($int4)"],
    "int8": ["count(*)", "count(*)", "count($T)", "sum({$int2|$int4})", "regr_count($quarter, $quarter)"],
    "float8": ["{sum|avg}($quarter)"],
    "numeric": [
        "sum({$int8|$numeric|$money})", "avg({@int|$numeric|$money})",
        "{stddev_samp|stddev_pop|var_samp|var_pop}({@int|$money|$numeric})",
    ],
    "interval": ["{sum|avg}($span)"],
}

# These cannot be window functions. Each order leaves only identical values tied.
SORTING_AGGREGATES = {
    "int8": ["count(DISTINCT $T)", "sum(DISTINCT $int4)", "{rank|dense_rank}(2) WITHIN GROUP (ORDER BY $small)"],
    "float8": ["percentile_cont({0|0.25|0.5|1}) WITHIN GROUP (ORDER BY {$quarter=|$int4})"],
    "numeric": ["{sum|avg}(DISTINCT {$money|$int8})"],
    "text": [
        "string_agg($text, ',' ORDER BY $T {|DESC}, $1)", "string_agg(DISTINCT $text, '' ORDER BY $1 {|DESC})",
    ],
    "opaque": ["array_agg($T= ORDER BY $small {|DESC}, $1)", "array_agg(DISTINCT $T= ORDER BY $1 {|NULLS FIRST})"],
}

# These return one of their inputs, of kind T.
EXTREMUM = "{min|max}($T)"
WITHOUT_EXTREMUM = {"bool", "bytea", "uuid", "varchar"}
ORDERED_SET = "{mode()|percentile_disc(0.5)|percentile_disc(0.9)} WITHIN GROUP (ORDER BY $T {|DESC})"

# Their rounding depends on the order of the rows.
INEXACT_AGGREGATES = [
    "{stddev_samp|stddev_pop|var_samp|var_pop}($quarter)", "{sum|avg}($quarter / 3)", "sum(abs($money)::real)",
    "{corr|covar_pop|covar_samp|regr_slope|regr_intercept|regr_r2|regr_avgx|regr_sxx}($quarter, $quarter)",
]
