{# One row for each typed row of `source`, in its order, with its `own` time, or else `now`. #}
{% if own %}
select
    source.* replace (concat_ws(
        '; ',
        nullif(source._sf_warning, ''),
        case when own.{{ time | ident }} is null
            then coalesce(nullif(own._sf_warning, ''), {{ ("blank " ~ time) | literal }}) || ': scored as of now' end
    ) as _sf_warning),
    coalesce(own.{{ time | ident }}, {{ now }}) as {{ time | ident }}
from {{ source }} as source
inner join {{ own }} as own using (_sf_row)
order by _sf_row
{% else %}
select *, {{ now }} as {{ time | ident }} from {{ source }}
{% endif %}
