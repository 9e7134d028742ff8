{# One row for each row of `source` that has a key and a time: summaries of the events before it.

   A row cuts its key's time line at its own time and at the start of each window. Each event falls
   to the next cut, so a running total over the cuts gives every window as a difference. No event
   is paired with a row, and the totals are exact, so a row gets the same figures in any company. #}
{% import "events/macros.sql" as events %}
{% set windows = [0] + table.columns | map(attribute="window") | select | unique | list %}
{% set amounts = table.columns | map(attribute="amount") | select | unique | list %}
{% set kinds = table.kinds %}
{% set statistics = table.columns | map(attribute="statistic") | list %}
{% macro before(measure, window=0) -%}
    coalesce(at{{ windows.index(window) }}.{{ measure }}, 0)
{%- endmacro %}
{% macro within(measure, window) -%}
    ({{ before(measure) }}{% if window %} - {{ before(measure, window) }}{% endif %})::double
{%- endmacro %}
{% macro since(measure) -%}
    (moment - at0.{{ measure }})
{%- endmacro %}
with _sf_asked as materialized (
    select _sf_row, {{ events.key(table.keys) }} as key, {{ events.row_moment(table, time) }} as moment
    from {{ source }}
),

_sf_keys as materialized (
    select key, min(_sf_row) as owner, max(moment) as latest
    from _sf_asked
    where key is not null and moment is not null
    group by key
),

_sf_owned as materialized (
    select _sf_row, owner, moment
    from _sf_asked
    inner join _sf_keys using (key)
    where moment is not null
),

_sf_cuts as materialized (
    select distinct owner, moment - unnest({{ windows | map("float") | list | literal }}) as cut
    from _sf_owned
),

_sf_happened as (
    select owner, moment
    {% for amount in amounts %}
        , amount{{ loop.index0 }}
    {% endfor %}
    {% for kind in kinds %}
        , is_kind{{ loop.index0 }}
    {% endfor %}
    from (
        select {{ events.key(table.formats, table.on.values()) }} as key, {{ events.moment(table, table.time) }} as moment
        {% for amount in amounts %}
            , if(abs({{ amount | ident }}) < 1e18, {{ amount | ident }}, null) as amount{{ loop.index0 }}
        {% endfor %}
        {% for kind in kinds %}
            , {{ events.is_kind(table, kind) }} as is_kind{{ loop.index0 }}
        {% endfor %}
        from {{ feed }}
        {% for kind in table.left_out %}
        {{ "where" if loop.first else "and" }} {{ events.is_kind(table, kind) }} is not true
        {% endfor %}
    )
    inner join _sf_keys using (key)
    where moment < latest
),

_sf_between as (
    select
        _sf_cuts.owner, cut, count(*) as events, min(moment) as earliest, max(moment) as newest
    {% if "occasions" in statistics or "overdue" in statistics %}
        , count(distinct moment) as occasions
    {% else %}
        , 0 as occasions
    {% endif %}
    {% for amount in amounts %}
        , sum(amount{{ loop.index0 }}::decimal(38, 9)) as total{{ loop.index0 }}, count(amount{{ loop.index0 }}) as filled{{ loop.index0 }}
    {% endfor %}
    {% for kind in kinds %}
        , count(if(is_kind{{ loop.index0 }}, 1, null)) as events{{ loop.index0 }}, max(if(is_kind{{ loop.index0 }}, moment, null)) as newest{{ loop.index0 }}
    {% endfor %}
    from _sf_happened
    asof inner join _sf_cuts on _sf_happened.owner = _sf_cuts.owner and moment < cut
    group by all
),

_sf_running as materialized (
    select
        owner, cut,
        sum(columns('^(events|occasions|filled)\d*$')) over so_far::bigint as '\0',
    {% if amounts %}
        sum(columns('^total\d+$')) over so_far as '\0',
    {% endif %}
        max(columns('^newest\d*$')) over so_far as '\0',
        min(earliest) over so_far as earliest
    from _sf_cuts
    left join _sf_between using (owner, cut)
    window so_far as (partition by owner order by cut rows unbounded preceding)
)

select
    _sf_row
{% for column in table.columns %}
    {% set kind = kinds.index(column.kind) if column.kind else "" %}
    {% set measure = "total" ~ amounts.index(column.amount) if column.amount else "events" ~ kind %}
    {% if column.statistic in ("count", "total") %}
    , {{ within(measure, column.window) }}
    {% elif column.statistic == "occasions" %}
    , {{ within("occasions", column.window) }}
    {% elif column.statistic == "mean" %}
    , {{ within(measure, column.window) }} / nullif({{ within("filled" ~ amounts.index(column.amount), column.window) }}, 0)
    {% elif column.statistic == "pace" %}
    , {{ within(measure, column.window) }} / nullif({{ within(measure, none) }}, 0) * greatest({{ since("earliest") }} / {{ column.window | literal }}, 1)
    {% elif column.statistic == "overdue" %}
    , {{ since("newest") }} * ({{ within("occasions", none) }} - 1) / nullif({{ since("earliest") }} - {{ since("newest") }}, 0)
    {% else %}
    , floor({{ since("earliest" if column.statistic == "since_first" else "newest" ~ kind) }} / {{ table.tick | literal }})
    {% endif %}
        as {{ column.name | ident }}
{% endfor %}
from _sf_owned
{% for window in windows %}
left join _sf_running as at{{ loop.index0 }}
    on at{{ loop.index0 }}.owner = _sf_owned.owner and at{{ loop.index0 }}.cut = moment - {{ window | float | literal }}
{% endfor %}
