{# How a cell's text becomes a value. Inference, training, scoring and export all come through here. #}

{% set currency = "(?:[A-Z]{0,2}\\p{Sc}|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|CNY|SEK|NOK|DKK|PLN|BRL|kr|zł|Kč)" %}
{% set gap = "[\\s\\p{Zs}]*" %}
{% set before = "(?:[<>]=?|[≤≥])?" ~ gap ~ "(?:" ~ currency ~ gap ~ ")?[-+−(]?" ~ gap ~ "(?:" ~ currency ~ gap ~ ")?" %}
{% set after = gap ~ "(?:%|" ~ currency ~ ")?" ~ gap ~ "[-)]?" ~ gap ~ "(?:%|" ~ currency ~ ")?" ~ gap %}

{# Works `value` out once, for a body that calls it _sf_text. #}
{% macro let(value) -%}
    list_transform([{{ value }}], lambda _sf_text: {{ caller() }})[1]
{%- endmacro %}

{# With ordinary spaces, letters and digits. Some programs also save an accent apart from its letter. #}
{% macro trimmed(text, narrows=true) -%}
    {%- set text = "if(regexp_matches(%s, '[%s！-～]'), translate(%s, %s, %s), %s)" | format(text, WIDE[:4], text, WIDE | literal, NARROW | literal, text) if narrows else text -%}
    nullif(nfc_normalize(trim({{ text }}, {{ " \t\r\n\u00a0" | literal }})), '')
{%- endmacro %}

{# The words that people put for "no value" among numbers or dates. #}
{% macro is_marker(text) -%}
    regexp_full_match({{ text }}, '(?i)[-–—?.*]*|#?n[/.]?a\.?|-?nan|nat|<na>|null|\\N|none|nil|missing|unknown|#[a-z/0]+[!?]')
{%- endmacro %}

{# Whether the text is a number with this decimal mark, whatever surrounds it. #}
{% macro fits(text, decimal) -%}
    {%- set mark = "[" ~ decimal ~ "]" -%}
    {%- set group = "[" ~ ("," if decimal == "." else ".") ~ "''’\\p{Zs}]" -%}
    {%- set whole = "(?:\\d+|[1-9]\\d{0,2}(?:" ~ group ~ "\\d{3})+" ~ ("|[1-9]\\d?(?:,\\d\\d)+,\\d{3})" if decimal == "." else ")") -%}
    regexp_full_match({{ text }}, '{{ before }}(?:{{ whole }}(?:{{ mark }}\d*)?|{{ mark }}\d+)(?:[eE][-+]?\d+)?{{ after }}')
{%- endmacro %}

{# A bare number with a decimal point. DuckDB alone would read the band 18_25 as 1825. #}
{% macro bare_number(text) -%}
    case when not contains({{ text }}, '_') then try_cast({{ text }} as double) end
{%- endmacro %}

{% macro finite(value) -%}
    case when isfinite({{ value }}) then {{ value }} end
{%- endmacro %}

{% macro dressed_number(text, decimal, counts_percent) -%}
    {%- set digits = "regexp_replace(" ~ text ~ ", '([eE][-+]?\\d+)|[^\\d" ~ decimal ~ "]', '\\1', 'g')" -%}
    try_cast(
        case when regexp_matches({{ text }}, '^\D*[-−(]|-\D*$') then '-' else '' end
        || replace({{ digits }}, ',', '.')
    {% if not counts_percent %}
        || case when contains({{ text }}, '%') then 'e-2' else '' end
    {% endif %}
    as double)
{%- endmacro %}

{# In seconds: 1:02:03, 2 days 1:02:03, 1h 30m or PT1H30M. `unit` is that of the 3 in 3:45. #}
{% macro duration(text, unit) -%}
    {%- set spelt = "regexp_replace(" ~ text ~ ", '^(-?)(\\d+):([\\d.]+)$', '\\1\\2m \\1\\3s')" if unit == "minutes" else text -%}
    case when regexp_full_match({{ text }}, '(-?\d+ days?,? \+?)?-?\d+(:[0-5]\d){1,2}(\.\d+)?|([\d.]+ ?([dhms]|(day|hr|hour|min|minute|sec|second)s?),? ?)+|P(\d+D)?T([\d.]+[HMS])+')
        then epoch(try_cast(regexp_replace({{ spelt }}, '[,+PT]', ' ', 'g') as interval)) end
{%- endmacro %}

{# `decimal` settles only such cells as 1.234: any other can be read in one way alone. #}
{% macro number(text, decimal, counts_percent=false, unit="hours") -%}
    {%- set first, second = (",", ".") if decimal == "," else (".", ",") -%}
    case
        when isfinite({{ bare_number(text) }}){% if decimal == "," %} and not contains({{ text }}, '.'){% endif %} then try_cast({{ text }} as double)
        when {{ text }} is not null then {% call let(trimmed(text)) %}case
            when regexp_matches(_sf_text, '[eE]\+?\d{3}') then {{ finite("try_cast(replace(_sf_text, ',', '.') as double)") }}
            when {{ fits("_sf_text", first) }} then {{ dressed_number("_sf_text", first, counts_percent) }}
            when {{ fits("_sf_text", second) }} then {{ dressed_number("_sf_text", second, counts_percent) }}
            when regexp_full_match(_sf_text, '{{ currency }}{{ gap }}[-–]\?*|[-–]{{ gap }}{{ currency }}') then 0
            else {{ duration("_sf_text", unit) if unit else "null" }} end{% endcall %} end
{%- endmacro %}

{# With each of `words` replaced by what it is to a pattern. #}
{% macro in_english(text, words) -%}
    {%- set known = words.values() | list | literal ~ "[list_position(" ~ words | list | literal ~ ", lower(rtrim(_sf_word, '.')))]" -%}
    {%- set joined = "array_to_string(list_transform(regexp_extract_all(%s, '\\pL+\\.?|\\PL+'), lambda _sf_word: coalesce(%s, _sf_word)), '')" | format(text, known) -%}
    {{ "trim(regexp_replace(%s, ' +', ' ', 'g'), ' ,-.')" | format(joined) if words else text }}
{%- endmacro %}

{% macro by_pattern(text, pattern, zone="UTC") -%}
    {#- pandas writes 202403.0 in a column with blanks. -#}
    {%- set text = "regexp_replace(" ~ text ~ ", '\\.0+$', '')" if pattern in ("%Y%m", "%G%V", "%Y%m%d") else text -%}
    {%- set parsed = "try_strptime(" ~ text ~ ", " ~ pattern | replace("%q", "%m") | literal ~ ")" -%}
    {%- set moment = "timezone(" ~ zone | literal ~ ", " ~ parsed ~ ")" if "%z" in pattern | lower else parsed ~ "::timestamp" -%}
    {#- %Y would take the 24 of 1/2/24 for the year 24. A quarter, %q, was read as a month. -#}
    case when year({{ moment }}) >= 1000
    {%- if "%q" in pattern %} and month({{ moment }}) <= 4 then {{ moment }} + to_months(2 * month({{ moment }})::integer - 2) end
    {%- else %} then {{ moment }} end{% endif %}
{%- endmacro %}

{# A spreadsheet's count of days, which shows when a date has lost its format. #}
{% macro serial(text) -%}
    case when regexp_full_match({{ text }}, '\d{5}([.,]\d+)?')
        then timestamp '1899-12-30' + to_seconds(round(86400 * try_cast(replace({{ text }}, ',', '.') as double))) end
{%- endmacro %}

{# The same clock time, with its offset taken away. #}
{% macro as_utc(text) -%}
    regexp_replace({{ text }}, '(:\d\d(?:\.\d+)? ?)[-+]\d\d(?::?\d\d)?$', '\1+00:00')
{%- endmacro %}

{# The day that begins at a moment in UTC, in the zone where that is midnight: from -10 to +14. #}
{% macro local_day(moment) -%}
    if(epoch({{ moment }}) % 900 = 0, date_trunc('day', {{ moment }} + interval 839 minute), {{ moment }})
{%- endmacro %}

{# `text` is trimmed. A time with an offset is put on the clock of `zone`, and one without stays as it is. #}
{% macro date(text, patterns, words, zone="UTC") -%}
    {% call let(in_english(text, words)) %}coalesce(
    {%- for pattern in patterns %}
        {{ serial("_sf_text") if pattern == "excel" else by_pattern("regexp_replace(_sf_text, '(\\d)(?:st|nd|rd|th)\\b|(Sep)t\\b', '\\1\\2', 'gi')" if "%b" in pattern | lower else "_sf_text", pattern, zone) }},
    {%- endfor %}
        case
            when regexp_full_match(_sf_text, '\d{4}-\d\d?-\d\d?(?:[ T][\d:.]+)?') then try_cast(_sf_text as timestamp)
            when regexp_full_match(_sf_text, '\d{4}-\d\d-\d\d ?(Z|[-+]\d\d:\d\d)') then try_cast(left(_sf_text, 10) as timestamp)
            when regexp_matches(_sf_text, '^\d{4}-\d\d-\d\d[ T][\d:.]+ ?[-+A-Z]') and not regexp_matches(_sf_text, '(?i)[ap]m\b')
                then timezone({{ zone | literal }}, try_cast(regexp_replace(_sf_text, '([ T]\d\d:\d\d)(?:(:[\d.]+) ?|() ?)([-+Z])', '\1\2\4') as timestamptz))
        end
    ){% endcall %}
{%- endmacro %}

{# `text` is trimmed. #}
{% macro label(text, format) -%}
    {%- set code = "regexp_replace(" ~ text ~ ", '^(-?\\d+)\\.0+$', '\\1')" if format.has_codes else text -%}
    {%- if format.code_width -%}
        case when regexp_full_match({{ code }}, '\d{1,{{ format.code_width }}}') then lpad({{ code }}, {{ format.code_width }}, '0') else {{ code }} end
    {%- elif format.spellings -%}
        coalesce({{ format.spellings.values() | list | literal }}[1 + {{ position("lower(" ~ code ~ ")", format.spellings | list) }}], {{ code }})
    {%- else -%}
        {{ code }}
    {%- endif -%}
{%- endmacro %}
