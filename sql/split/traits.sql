{# One row: for each of the `others`, the share of the column's repeated values that come with one
   value of it, the bits that this value tells, and how closely it follows the column where both
   are `numbers`. One value in `every` is sampled. #}
with groups as (
    select
        {{ column | ident }} as own,
    {% for other in others %}
        min({{ other | ident }}) as low_{{ loop.index0 }},
        min({{ other | ident }}) is not distinct from max({{ other | ident }}) as fixed_{{ loop.index0 }}{{ "," if not loop.last }}
    {% endfor %}
    from {{ source }}
    where {{ column | ident }} is not null and hash({{ column | ident }}) % {{ every }} = 0
    group by {{ column | ident }}
    having count(*) > 1
)

select
{% for other in others %}
    [
        coalesce(avg(fixed_{{ loop.index0 }}::integer), 0),
        coalesce(entropy(low_{{ loop.index0 }}), 0),
    {% if column in numbers and other in numbers %}
        coalesce(abs(corr(own, low_{{ loop.index0 }})), 0)
    {% else %}
        0
    {% endif %}
    ]{{ "," if not loop.last }}
{% endfor %}
from groups
