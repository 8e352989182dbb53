import java.io.IOException;
import java.lang.reflect.Method;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.TreeSet;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import net.starlark.java.annot.Param;
import net.starlark.java.annot.StarlarkBuiltin;
import net.starlark.java.annot.StarlarkMethod;

/**
 * Prints the signature of every built-in function of a Bazel, which Starlark itself cannot ask for.
 *
 * <p>Usage: java -cp A-server.jar Signatures.java A-server.jar
 */
class Signatures {
  public static void main(String[] arguments) throws IOException, ClassNotFoundException {
    var lines = new TreeSet<String>();
    try (var jar = new ZipFile(arguments[0])) {
      for (ZipEntry entry : Collections.list(jar.entries())) {
        if (declaresBuiltins(jar, entry)) {
          String name = entry.getName().replace(".class", "").replace('/', '.');
          Class<?> owner = Class.forName(name, false, Signatures.class.getClassLoader());
          for (Method method : owner.getDeclaredMethods()) {
            StarlarkMethod builtin = method.getAnnotation(StarlarkMethod.class);
            if (builtin != null && !builtin.structField()) {
              lines.add(typeName(owner) + " " + signature(builtin));
            }
          }
        }
      }
    }
    lines.forEach(System.out::println);
  }

  static boolean declaresBuiltins(ZipFile jar, ZipEntry entry) throws IOException {
    return entry.getName().matches("(com/google/devtools|net/starlark)/.*\\.class")
        && new String(jar.getInputStream(entry).readAllBytes(), StandardCharsets.ISO_8859_1)
            .contains("Lnet/starlark/java/annot/StarlarkMethod;");
  }

  static String typeName(Class<?> owner) {
    StarlarkBuiltin type = owner.getAnnotation(StarlarkBuiltin.class);
    return type == null ? owner.getSimpleName() : type.name();
  }

  /** An optional parameter ends in "=". One that has no keyword starts with "/", and one that needs it with ":". */
  static String signature(StarlarkMethod builtin) {
    List<String> parameters = new ArrayList<>();
    for (Param parameter : builtin.parameters()) {
      String passing = !parameter.named() ? "/" : parameter.positional() ? "" : ":";
      parameters.add(passing + parameter.name() + (parameter.defaultValue().isEmpty() ? "" : "="));
    }
    if (!builtin.extraKeywords().name().isEmpty()) {
      parameters.add("**");
    }
    return builtin.name() + "(" + String.join(", ", parameters) + ")";
  }
}
