{# One row for each revision that still applies. A change is undone when most of the rows that
   showed it have been mended or removed. While young rows wait, an absent one may be among them. #}
with present as (
    select distinct _sf_print, {{ written }} as _sf_written, true as is_present
    from {{ source }}
),

standing as (
    select
        *,
        is_present is true
        {% if some_wait %} or _sf_print not in (select _sf_print from present){% endif %} as stands
    from {{ revisions }}
    left join present using (_sf_print, _sf_written)
),

matched as (
    select *, avg(stands::integer) filter (_sf_shows) over (partition by _sf_change) as shown
    from standing
)

select * exclude (is_present, stands, shown)
from matched
where (stands or _sf_shows) and coalesce(shown, 1) >= 0.5
order by all
