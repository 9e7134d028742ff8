{# One row for each event that a row of `source` can see, for as many keys as give about `events`. #}
{% import "events/macros.sql" as macros %}
with keys as materialized (
    select {{ macros.key(table.keys) }} as _sf_key, max({{ macros.row_moment(table, time) }}) as _sf_latest
    from {{ source }}
    group by all
),

visible as not materialized (
    select *
    from (select *, {{ macros.key(table.formats, table.on.values()) }} as _sf_key, {{ macros.moment(table, table.time) }} as _sf_moment from {{ feed }})
    inner join keys using (_sf_key)
    where _sf_moment < _sf_latest
),

chosen as (
    select _sf_key
    from (select _sf_key, count(*) as size from visible group by _sf_key)
    window so_far as (order by md5_number_lower(_sf_key), _sf_key)
    qualify sum(size) over so_far <= {{ events }} or row_number() over so_far <= {{ least_keys }}
)

from visible semi join chosen using (_sf_key)
