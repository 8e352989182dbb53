"""The parts of a toolchain's description.

They only record their arguments: cc_common.create_cc_toolchain_config_info checks them.
"""

ActionConfigInfo = provider("The tool and flags of one kind of action.")
ArtifactNamePatternInfo = provider("The prefix and extension of one kind of output.")
EnvEntryInfo = provider("One environment variable.")
EnvSetInfo = provider("Environment variables for some kinds of action.")
FeatureInfo = provider("Flags and environment variables that are switched on by name.")
FeatureSetInfo = provider("Features that are required together.")
FlagGroupInfo = provider("Flags that are repeated or left out together.")
FlagSetInfo = provider("Flags for some kinds of action.")
MakeVariableInfo = provider("A Make variable that the toolchain defines.")
ToolInfo = provider("A program that an action may run.")
ToolPathInfo = provider("Where one of the classic tools is.")
VariableWithValueInfo = provider("A build variable, and the text that it is compared with.")
WithFeatureSetInfo = provider("Features that must be on, and features that must be off.")

def action_config(action_name, enabled = False, tools = [], flag_sets = [], implies = []):
    return ActionConfigInfo(
        type_name = "action_config",
        action_name = action_name,
        enabled = enabled,
        flag_sets = flag_sets,
        implies = implies,
        tools = tools,
    )

def artifact_name_pattern(category_name, prefix, extension):
    return ArtifactNamePatternInfo(
        type_name = "artifact_name_pattern",
        category_name = category_name,
        extension = extension,
        prefix = prefix,
    )

def env_entry(key, value, expand_if_available = None):
    return EnvEntryInfo(type_name = "env_entry", expand_if_available = expand_if_available, key = key, value = value)

def env_set(actions, env_entries = [], with_features = []):
    return EnvSetInfo(type_name = "env_set", actions = actions, env_entries = env_entries, with_features = with_features)

def feature(name, enabled = False, flag_sets = [], env_sets = [], requires = [], implies = [], provides = []):
    return FeatureInfo(
        type_name = "feature",
        enabled = enabled,
        env_sets = env_sets,
        flag_sets = flag_sets,
        implies = implies,
        name = name,
        provides = provides,
        requires = requires,
    )

def feature_set(features = []):
    return FeatureSetInfo(type_name = "feature_set", features = features)

def flag_group(
        flags = [],
        flag_groups = [],
        iterate_over = None,
        expand_if_available = None,
        expand_if_not_available = None,
        expand_if_true = None,
        expand_if_false = None,
        expand_if_equal = None):
    if bool(flags) == bool(flag_groups):
        fail("a flag_group needs either flags or flag_groups, and not both")
    return FlagGroupInfo(
        type_name = "flag_group",
        expand_if_available = expand_if_available,
        expand_if_equal = expand_if_equal,
        expand_if_false = expand_if_false,
        expand_if_not_available = expand_if_not_available,
        expand_if_true = expand_if_true,
        flag_groups = flag_groups,
        flags = flags,
        iterate_over = iterate_over,
    )

def flag_set(actions = [], with_features = [], flag_groups = []):
    return FlagSetInfo(type_name = "flag_set", actions = actions, flag_groups = flag_groups, with_features = with_features)

def make_variable(name, value):
    return MakeVariableInfo(type_name = "make_variable", name = name, value = value)

def tool(path = None, with_features = [], execution_requirements = [], tool = None):
    if (path == None) == (tool == None):
        fail("a tool needs either a path or a File in `tool`, and not both")
    return ToolInfo(
        type_name = "tool",
        execution_requirements = execution_requirements,
        path = path,
        tool = tool,
        with_features = with_features,
    )

def tool_path(name, path):
    return ToolPathInfo(type_name = "tool_path", name = name, path = path)

def variable_with_value(name, value):
    return VariableWithValueInfo(type_name = "variable_with_value", name = name, value = value)

def with_feature_set(features = [], not_features = []):
    return WithFeatureSetInfo(type_name = "with_feature_set", features = features, not_features = not_features)
