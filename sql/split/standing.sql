{# One row for each revision that still applies. A change is undone when most of the rows that
   showed it have gone, or a tenth of them have other outcomes. While young rows wait, an absent one may be among them. #}
with present as (
    select distinct _sf_print, {{ written }} as _sf_written, true as is_present
    from {{ source }}
),

standing as (
    select
        *,
        is_present is true
        {% if some_wait %} or _sf_print not in (select _sf_print from present){% endif %} as stands,
        is_present is null and _sf_print in (select _sf_print from present) as is_mended
    from {{ revisions }}
    left join present using (_sf_print, _sf_written)
),

matched as (
    select
        *,
        avg(stands::integer) filter (_sf_shows) over change as shown,
        avg(is_mended::integer) filter (_sf_shows) over change as mended
    from standing
    window change as (partition by _sf_change)
)

select * exclude (is_present, stands, is_mended, shown, mended)
from matched
where (stands or _sf_shows) and coalesce(shown, 1) >= 0.5 and coalesce(mended, 0) < 0.1
order by all
