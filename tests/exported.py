"""Compiles exported source with every warning as an error, and calls it on lines of numbers."""

import json
import shutil
import subprocess

import pytest

# A line has the index of a call, four arguments, and then any table.
_C = """#include <stdio.h>
    #include "SOURCE"
    int main(void) {
        double a[999];
        for (int n; scanf("%d", &n) == 1; ) {
            for (int i = 0; i < n; i++) if (scanf("%lf", a + i) != 1) return 1;
            CALLS
        }
    }"""
_JAVA = """public class Main {
        public static void main(String[] unused) {
            new java.io.BufferedReader(new java.io.InputStreamReader(System.in)).lines().forEach(line -> {
                double[] a = java.util.Arrays.stream(line.split(" ")).skip(1)
                    .mapToDouble(Double::parseDouble).toArray();
                CALLS
            });
        }
        static double real(double x) { return x; }
        static double real(boolean x) { return x ? 1 : 0; }
    }"""
_RUST = """mod exported;
    fn main() {
        for line in std::io::stdin().lines() {
            let a: Vec<f64> = line.unwrap().split(' ').skip(1).map(|x| x.parse().unwrap()).collect();
            CALLS
        }
    }"""
STRICT = "-O2 -Wall -Wextra -Wconversion -pedantic -Werror"
_C_CALL, _C_TABLE = 'if (a[0] == {}) printf("%.17g\\n", (double) {});', "a + 5, (n - 5) / 2"

# The exported file, the main file and its text, one call, a table as arguments, and how to build and run.
_PROGRAMS = {
    "c": ("exported.h", "main.c", _C, _C_CALL, _C_TABLE, f"cc -std=c99 {STRICT} main.c -lm", "./a.out"),
    "c++": ("exported.h", "main.cpp", _C, _C_CALL, _C_TABLE, f"c++ -std=c++17 {STRICT} main.cpp", "./a.out"),
    "java": (
        "McDiarmid.java",
        "Main.java",
        _JAVA,
        "if (a[0] == {}) System.out.println(real(McDiarmid.{}));",
        "java.util.Arrays.copyOfRange(a, 5, a.length), (a.length - 5) / 2",
        "javac -Xlint:all -Werror Main.java McDiarmid.java",
        "java -cp . Main",
    ),
    "rust": (
        "exported.rs",
        "main.rs",
        _RUST,
        'if a[0] == {}.0 {{ println!("{{:e}}", f64::from(exported::{})); }}',
        "&a[5..], (a.len() - 5) / 2",
        "rustc -O -D warnings main.rs",
        "./main",
    ),
}
COMPILED = list(_PROGRAMS)


def needs(compiler):
    if not shutil.which(compiler):
        pytest.skip(f"{compiler} is not installed")


def run(language, source, calls, lines, folder):
    """The result for each line. `source(language)` is the export; calls use a[1] to a[4], and TABLE."""
    if language == "python":
        namespace = {}
        exec(source("python"), namespace)
        codes = [compile(call.replace("TABLE", "a[5:], (len(a) - 5) // 2"), "", "eval") for call in calls]
        return [float(eval(codes[line[0]], namespace, {"a": line})) for line in lines]
    exported, main, text, call, table, build, command = _PROGRAMS[language]
    needs(build.split()[0])
    branches = "\n".join(call.format(i, each.replace("TABLE", table)) for i, each in enumerate(calls))
    (folder / exported).write_text(source(language.removesuffix("++")))
    (folder / main).write_text(text.replace("SOURCE", exported).replace("CALLS", branches))
    subprocess.run(build.split(), cwd=folder, check=True)
    given = "".join(" ".join(map(json.dumps, [len(line), *line])) + "\n" for line in lines)
    return list(
        map(float, subprocess.check_output(command.split(), cwd=folder, input=given, text=True).split())
    )
