{# One row for each row of the source, in its order: the user's value and cost, and whether the
   move is allowed. A condition that is null does not allow it. #}
select
    ({{ formulas.value }}
    )::double as _sf_value,
    ({{ formulas.cost }}
    )::double as _sf_cost,
    true{% for condition in formulas.conditions %} and ({{ condition }}
    ) is true{% endfor %} as _sf_allowed
from {{ source }}
