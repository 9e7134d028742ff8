{# One row for each different row and outcome that has a scale. #}
select distinct
    _sf_print,
    {{ written }} as _sf_written,
    {{ change | literal }}::integer as _sf_change,
    _sf_scale::double as _sf_scale,
    _sf_shows
from {{ source }}
inner join {{ scales }} using (_sf_print)
order by _sf_print, _sf_written
