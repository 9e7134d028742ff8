{# One row: how many of the rows' keys have events, and how many more would have but for their case. #}
{% import "events/macros.sql" as events %}
with theirs as materialized (
    select distinct {{ events.key(table.formats, table.on.values()) }} as _sf_key from {{ feed }}
)

select
    count_if(_sf_key in (from theirs)),
    count_if(not coalesce(_sf_key in (from theirs), false) and lower(_sf_key) in (select lower(_sf_key) from theirs))
from (select distinct {{ events.key(table.keys) }} as _sf_key from {{ source }})
