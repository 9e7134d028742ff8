{# One row for each row of the source, with the log of its exposure over the usual one. An exposure
   that is blank or negative counts as the usual one, and none as all but none. #}
{% set exposure = recipe.exposure | ident %}
select
    *,
    if({{ exposure }} >= 0, ln(greatest({{ exposure }} / {{ recipe.usual_exposure | literal }}, 1e-30)), 0) as _sf_offset
from {{ source }}
