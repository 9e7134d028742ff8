{# One row: each number's deciles over the sampled rows, and how steadily it rises with the time
   (without one, with the place in the file). #}
{% import "profile/macros.sql" as profile %}
{% set clock = profile.as_number(recipe.time, recipe.time_kind) if recipe.time else "_sf_row" %}
select
{% for column in columns %}
    {
        'deciles': quantile_disc({{ column | ident }}, [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9]),
        'trend': nullif(corr({{ profile.as_number(column, "number") }}, {{ clock }}), 'nan')
    }{{ "," if not loop.last }}
{% endfor %}
from {{ source }}
