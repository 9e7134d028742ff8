{# An expression over the matrix query: what is unreadable, blank, unseen or far off in the row. #}
{% import "features/macros.sql" as features %}
concat_ws(
    '; ',
    nullif(_sf_warning, '')
{% if recipe.exposure %}
    , case when ({{ recipe.exposure | ident }} >= 0) is not true
        then {{ ("no exposure " ~ recipe.exposure ~ ": taken as " ~ "%g" | format(recipe.usual_exposure)) | literal }} end
{% endif %}
{% for name in recipe.inputs if name != recipe.exposure and name not in recipe.event_columns and not recipe.forecast %}
    , case when {{ name | ident }} is null then
        case when not contains(_sf_warning, {{ ("unreadable " ~ name ~ ": ") | literal }}) then {{ ("blank " ~ name) | literal }} end end
{% endfor %}
{% if recipe.origins %}
    , case when _sf_time > {{ (recipe.known_until + 1.03 * recipe.origins[1]) | literal }}
        then 'its history is older than any that was tested' end
{% endif %}
{% for feature in recipe.features %}
    {% set code = "_sf_x" ~ loop.index0 %}
    {% set value = features.value(feature) if feature.kind != "combination" %}
    {% set ends = recipe.usual_range(feature) %}
    {% if feature.column in recipe.texts | map(attribute="column") %}
    {# A new spelling is read by its words. #}
    {% elif feature.kind == "category" %}
    , case when {{ code }} = {{ feature.levels | length }}
        then {{ ("unseen " ~ feature.name ~ ": ") | literal }} || {{ value }} end
    {% elif ends %}
    , case when {{ value }} not between {{ ends[0] | literal }} and {{ ends[1] | literal }}
        then {{ ("out of range " ~ feature.name ~ ": ") | literal }} || {{ features.text(feature.column, feature.source_kind) }} end
    {% endif %}
{% endfor %}
)
