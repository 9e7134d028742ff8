{# One row for each row of the source, in its order: the user's value and cost. #}
select
    ({{ value }}
    )::double as _sf_value,
    ({{ cost }}
    )::double as _sf_cost
from {{ source }}
