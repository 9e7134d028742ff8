{# One row for each surveyed column: how many of its cells can be read in which way. #}
{% import "reading/cells.sql" as cells %}
with read as (
    select
        *,
        {{ cells.is_marker("cell") }} or regexp_full_match(cell, '(?i)[-+]?inf(inity)?') as is_marker,
        {{ cells.number("cell", none) }} as value,
        {{ cells.fits("cell", ".") }} as fits_point,
        {{ cells.fits("cell", ",") }} as fits_comma,
        regexp_full_match(cell, '\d+') as is_digits
    from {{ source }}
),

judged as (
    select
        *,
        fits_point and fits_comma and regexp_matches(cell, '[.,]') as is_ambiguous,
        value is not null and try_cast(cell as double) is null as is_dressed,
        contains(cell, '%') as is_percent,
        log10(nullif(abs(value), 0)) as log_size
    from read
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
    arg_max(cell, log_size) filter (not is_percent and abs(value) > 1) as bare_example,
    (avg(log_size) filter (not is_percent) - avg(log_size) filter (is_percent)) as bare_lead,
    avg((abs(value) < 1000)::integer) filter (not is_percent) as bare_small_share,
    sum(n) filter (is_digits) as digits,
    sum(n) filter (is_digits and cell like '0_%') as zero_led,
    sum(n) filter (is_digits and strlen(cell) > 15) as long_digits,
    min(strlen(cell)) filter (is_digits) as fewest_digits,
    max(strlen(cell)) filter (is_digits) as most_digits,
    sum(n) filter (regexp_matches(cell, '(?i)\d[-/. ]+\d|\d.*\b[a-z]{3}|[a-z]{3}.*[- /]\d|^\d\d?[a-z]{3}\d|^\d{4}[-/ ]?[ck]?w ?\d') and value is null and strlen(cell) < 60) as date_like,
    sum(n * (strlen(cell) - strlen(replace(cell, ' ', '')))) as gaps,
    sum(n * length(cell)) as characters,
    count(*) - count(distinct lower(cell)) as case_variants
from judged
group by place
