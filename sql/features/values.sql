{# One row for each sampled training row: the outcome, and the features' values before coding. #}
{% import "features/macros.sql" as features %}
select
    _sf_outcome
{% for feature in numbers %}
    , {{ features.value(feature) }}
{% endfor %}
from {{ source }}
