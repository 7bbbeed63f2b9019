// Asks the JDK about random dates, regexes, formats and numbers. From this folder:
//     java JavaCases.java 150 > java.jsonl
// It leaves out what we refuse on purpose: days past a month's end, and dates with an offset but no time.

import java.io.PrintStream;
import java.time.*;
import java.time.format.DateTimeFormatter;
import java.time.temporal.*;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.stream.Collectors;

public class JavaCases {
    static final Random RANDOM = new Random(1);
    static final PrintStream OUT = new PrintStream(System.out, true, java.nio.charset.StandardCharsets.UTF_8);

    public static void main(String[] arguments) {
        Locale.setDefault(Locale.US);
        TimeZone.setDefault(TimeZone.getTimeZone("UTC"));
        for (int round = Integer.parseInt(arguments[0]); round > 0; round--) {
            dates();
            regexes();
            formats();
            numbers();
        }
    }

    static void dates() {
        String day = pick("yyyy-MM-dd|uuuuMMdd|d/M/y|dd.MM.yy|EEE MMM ppd yyyy|EEEE, MMMM d, u G|yyyy-DDD|yyDDD|u D"
                + "|YYYY-'W'ww-e|Y w EEE|yyyy QQQ MM W dd|g|[yyyy-MM-dd][dd/MM/yyyy]|yMMdd|''yy LLL d");
        String time = pick("'T'HH:mm:ss|HHmmss| H:m:s| HH:mm:ss.SSS|HHmmssSS| hh:mm a| K:mm:ss a| kk:mm| HH| Hmm"
                + "| HH:mm[:ss[.SSSSSS]]| A| N| HH:mm:ss n| HH:mm a");
        String zone = pick("|||X|XX|XXX|XXXX|XXXXX|xx|xxx|Z| ZZZZ|ZZZZZ| O| VV|[XXX]");
        String pattern = day + time + zone;
        DateTimeFormatter formatter = DateTimeFormatter.ofPattern(pattern);
        Instant instant = Instant.ofEpochMilli(RANDOM.nextLong(200_000_000_000L, 4_000_000_000_000L));
        ZoneId region = ZoneId.of(pick("Z|+05:30|-03:00|Europe/Oslo|America/New_York|Australia/Sydney"));
        String text = damaged(formatter.format(instant.atZone(region)), "0123456789-+: Z");
        check("dateToString(" + quote(pattern) + ", millisToDate($1::long))", "String",
                () -> formatter.format(instant.atZone(ZoneOffset.UTC)), "" + instant.toEpochMilli());
        try {
            long written = formatter.parseUnresolved(text, new java.text.ParsePosition(0)).getLong(ChronoField.DAY_OF_MONTH);
            if (written != formatter.parse(text).get(ChronoField.DAY_OF_MONTH) && written > 28) return;
        } catch (RuntimeException noDayOrNoDate) {
            // The case stands.
        }
        check("dateToMillis(date(" + quote(pattern) + ", $1))", "Long", () -> {
            TemporalAccessor parsed = formatter.parse(text);
            ZoneId parsedZone = Objects.requireNonNullElse(parsed.query(TemporalQueries.zone()), ZoneOffset.UTC);
            return LocalDateTime.from(parsed).atZone(parsedZone).toInstant().toEpochMilli();
        }, text);
    }

    static void regexes() {
        String regex = pick("||||(?i)|(?m)|(?s)|(?iu)|(?U)|(?x) |(?md)") + regex(2);
        String text = repeat(8, () -> pick("a|a|b|B|k|1|7| |-|.|_|\n|\r\n|\u00e9|\u00c9|\u0663|\u2028|]"));
        String replacement = pick("-|<$0>|<$0>|\\$" + (regex.matches(".*\\((?!\\?).*") ? "|[$1x]" : ""));
        check("regexReplace(" + quote(regex) + "::r, " + quote(replacement) + ", $1)", "String",
                () -> text.replaceAll(regex, replacement), text);
        if (text.isEmpty()) return;
        check("parseList('string', $1, " + quote(regex) + ")", "List[String]",
                () -> Arrays.stream(text.split(regex)).map(String::trim).toList(), text);
    }

    static String regex(int depth) {
        return pick("|||||^|\\b|\\A|(?<=a)|(?<!\\d)") + atom(depth) + repeat(2, () -> atom(depth)) + pick("|||||$|$|\\Z|\\z|(?=b)|(?!a)");
    }

    static String atom(int depth) {
        if (depth > 0 && RANDOM.nextInt(6) == 0) {
            return pick("(|(?:|(?>|(?i:|(?-i:") + regex(depth - 1) + (RANDOM.nextBoolean() ? "|" + regex(0) : "") + ")" + pick("||?");
        }
        return pick("a|b|B|\u00e9|.|\\d|\\D|\\w|\\W|\\s|\\S|\\h|\\v|[a-c]|[^a-c1]|[\\w&&[^b]]|[]a]|[a\\-.]|[\\d-]|\\.|-|]"
                + "|\\Q.\\E|\\x61|\\u00e9|\\0141|\\n|\\p{Alpha}|\\p{Punct}|\\p{Lower}|\\P{L}|\\p{IsLatin}|\\p{Lu}")
                + pick("|||||*|+|?|{2}|{1,2}|*?|+?|++|*+");
    }

    static void formats() {
        String head = "%" + repeat(2, () -> pick("-|0|+|,|(|#| ")).replaceAll("(.)\\1", "$1") + pick("||7|14");
        String precision = pick("||.0|.2|.9");
        double real = RANDOM.nextInt(9) == 0 ? Double.parseDouble(pick("NaN|-Infinity|0|-0.0|9.9995|0.00005|999999.5"))
                : Double.parseDouble(RANDOM.nextInt(-99999, 99999) + "e" + RANDOM.nextInt(-11, 8));
        int whole = RANDOM.nextInt() >> RANDOM.nextInt(32);
        long millis = RANDOM.nextLong(4_000_000_000_000L);
        format(head + precision + pick("f|f|e|E|g"), "$1::double", real, real);
        format(head + pick("d|d|x|X|o"), "$1::int", whole, whole);
        format(pick("%|%6|%-6") + precision + pick("s|S|b|B") + pick("|%<s|%1$s|%%|%n"), "$1", "stra\u00dfe", "stra\u00dfe");
        format("%" + pick("t|T|9t") + pick(String.join("|", "HIklMSLNpzZsQBbhAaYyjmdeRTrDFc".split(""))),
                "millisToDate($1::long)", new Date(millis), millis);
    }

    static void format(String format, String argument, Object value, Object cell) {
        check("printf(" + quote(format) + ", " + argument + ")", "String", () -> String.format(format, value), "" + cell);
    }

    static void numbers() {
        String digits = repeat(18, () -> pick("0|0|1|8|f|7|C"));
        String hex = damaged(pick("|-|+") + "0x" + pick("1|0|ff|") + "." + digits + "p" + pick("0|3|-1070|-1074|1023|-140|127|-9999999999")
                + pick("||d|F"), ".p-x ");
        check("$1::double", "Double", () -> Double.parseDouble(hex), hex);
        check("$1::float", "Float", () -> Float.parseFloat(hex), hex);
        String whole = pick("|-|+") + repeat(11, () -> pick("1|0|\u0663|\uff12|\u0967|9"));
        check("$1::int", "Integer", () -> Integer.parseInt(whole), whole);
    }

    static void check(String expression, String type, Callable<Object> answer, String cell) {
        String outcome;
        try {
            outcome = "\"expect\": " + json(answer.call());
        } catch (Exception refused) {
            outcome = "\"error\": true";
        }
        OUT.printf("{\"expr\": %s, \"args\": [%s], \"type\": \"%s\", %s}%n", quote(expression), quote(cell), type, outcome);
    }

    static String json(Object value) {
        if (value instanceof List<?> items) return items.stream().map(JavaCases::json).collect(Collectors.joining(", ", "[", "]"));
        return value instanceof Long || value instanceof Integer ? value.toString() : quote(value.toString());
    }

    static String quote(String text) {
        return '"' + text.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n").replace("\r", "\\r").replace("\u2028", "\\u2028") + '"';
    }

    /** Half of the time, the text with one character changed, added or dropped. */
    static String damaged(String text, String alphabet) {
        if (RANDOM.nextBoolean()) return text;
        int at = RANDOM.nextInt(text.length()), edit = RANDOM.nextInt(4);
        String added = edit == 0 ? "" : "" + alphabet.charAt(RANDOM.nextInt(alphabet.length()));
        return text.substring(0, at) + added + text.substring(edit == 1 ? at : at + 1);
    }

    static String pick(String choices) {
        String[] all = choices.split("\\|", -1);
        return all[RANDOM.nextInt(all.length)];
    }

    static String repeat(int most, java.util.function.Supplier<String> part) {
        return java.util.stream.Stream.generate(part).limit(RANDOM.nextInt(most + 1)).collect(Collectors.joining());
    }
}
