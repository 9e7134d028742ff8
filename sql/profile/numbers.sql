{# One row: each number's deciles over the sampled rows, and how steadily it rises with the
   column along which rows arrive or, without a time, with the place in the file. #}
{% import "profile/macros.sql" as profile %}
{% set clocks = ([profile.as_number(arrival, kind)] if arrival else []) + ([] if time else ["_sf_row"]) %}
select
{% for column in columns %}
    {
        'deciles': quantile_disc({{ column | ident }}, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]),
        'trend': greatest(null{% for clock in clocks %}, nullif(corr({{ profile.as_number(column, "number") }}, {{ clock }}), 'nan'){% endfor %})
    }{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
