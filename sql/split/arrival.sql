{# One row: for each date, how full it is, how closely it follows the rows' order, and the share of
   the rows new to the champion that are among its latest. #}
with old as (
    select
        count(*) as size
    {% for column in columns %}
        , quantile_disc({{ column | ident }}, 0.8) as recent_{{ loop.index0 }}
    {% endfor %}
    from {{ source }}
    where not _sf_new
)

select
{% for column in columns %}
    {% set date = "labelled." ~ column | ident %}
    {
        'filled': count({{ date }}) / count(*),
        'varies': min({{ date }}) < max({{ date }}),
        'order': nullif(abs(corr(epoch({{ date }}), _sf_row)), 'nan'),
        'later': case when least(any_value(old.size), count_if(_sf_new)) >= {{ least_rows }}
            then avg(({{ date }} >= old.recent_{{ loop.index0 }})::integer) filter (_sf_new) end
    }{{ "," if not loop.last }}
{% endfor %}
from {{ source }} as labelled, old
