{# One row for each surveyed column: how many of its cells can be read in which way. #}
{% import "reading/cells.sql" as cells %}
with timed as (
    {# The columns of durations. 5m and 1980s alone are none. #}
    {# Minutes show as 45:10, which no clock does, or as 3:45 beside 1:03:45. #}
    select place, bool_or(regexp_full_match(cell, '(2[4-9]|[3-5]\d):[\d.]+'))
        or bool_or(regexp_full_match(cell, '\d+:[\d.]+')) and bool_or(cell like '_:__:%') as in_minutes
    from {{ source }}
    group by place
    having count({{ cells.duration("cell", "hours") }}) > count_if(regexp_matches(cell, '\d')) / 2
        and bool_or(regexp_matches(cell, '[:hP]|day|min|sec|m ?\d'))
),

read as (
    select
        *,
        {{ cells.is_marker("cell") }} or regexp_full_match(cell, '(?i)[-+]?inf(inity)?') as is_marker,
        coalesce({{ cells.number("cell", none, unit=none) }}, case when in_minutes is not null then {{ cells.duration("cell", "hours") }} end) as value,
        {{ cells.fits("cell", ".") }} as fits_point,
        {{ cells.fits("cell", ",") }} as fits_comma,
        regexp_full_match(cell, '\d+') as is_digits,
        fits_point and fits_comma and regexp_matches(cell, '[.,]') as is_ambiguous,
        value is not null and try_cast(cell as double) is null as is_dressed,
        contains(cell, '%') as is_percent,
        log10(nullif(abs(value), 0)) as log_size
    from {{ source }}
    left join timed using (place)
)

select
    place,
    sum(n) filter (cell <> '') as filled,
    count_if(cell <> '') as different,
    sum(n) filter (cell = '') as spaces,
    bool_or(is_padded) as is_padded,
    sum(n) filter (is_marker and cell <> '') as markers,
    sum(n) filter (value is not null) as numbers,
    count(value) as different_numbers,
    min(cell, 3) filter (value is null and cell <> '') as words,
    min(cell, 9) filter (value is null and not {{ cells.is_marker("cell") }}) as strays,
    any_value(case in_minutes when true then 'minutes' when false then 'hours' end) as duration,
    min(value) as low,
    max(value) as high,
    bool_and(value = floor(value) and not is_dressed) filter (value is not null) as whole,
    sum(n) filter (fits_point and not fits_comma) as points,
    sum(n) filter (fits_comma and not fits_point) as commas,
    sum(n) filter (is_ambiguous) as ambiguous,
    min(cell) filter (is_ambiguous) as ambiguous_example,
    sum(n) filter (is_dressed) as dressed,
    max(cell) filter (is_dressed) as dressed_example,
    list(distinct regexp_extract(cell, '\p{Sc}')) filter (is_dressed and regexp_matches(cell, '\p{Sc}')) as currencies,
    max(cell) filter (is_percent and value is not null) as percent_example,
    {# Typically over ten times the percentages, and mostly small enough to be some. #}
    case when avg(log_size) filter (not is_percent) - avg(log_size) filter (is_percent) > 1 and avg((abs(value) < 1000)::integer) filter (not is_percent) > 0.8
        then arg_max(cell, log_size) filter (not is_percent and abs(value) > 1) end as bare_example,
    sum(n) filter (is_digits) as digits,
    sum(n) filter (is_digits and cell like '0_%') as zero_led,
    sum(n) filter (is_digits and strlen(cell) > 15) as long_digits,
    if(zero_led > 0 and count(distinct strlen(cell)) filter (is_digits) = 1, max(strlen(cell)) filter (is_digits), 0) as code_width,
    sum(n) filter (regexp_matches(cell, '(?i)\d[-/. ]+\d|\d.*[^\pL\d]\pL{3}|\pL{3}.*[- /]\d|^\d\d?\pL{3}\d|^(fy)?\d+[-/ .]?[ck]?[wqtk] ?\d|^q\d\D+\d') and value is null and strlen(cell) < 60) as date_like,
    sum(n * (strlen(cell) - strlen(replace(cell, ' ', '')))) as gaps,
    sum(n * length(cell)) as characters,
    count(*) - count(distinct lower(cell)) as case_variants
from read
group by place
