import java.nio.file.*;
import java.util.Iterator;
import javax.xml.namespace.NamespaceContext;
import javax.xml.parsers.DocumentBuilderFactory;
import javax.xml.xpath.XPathFactory;

/** Writes the JDK's answer beside each path in paths.txt. Run it in this folder: java JavaPaths.java */
class JavaPaths {
    public static void main(String[] arguments) throws Exception {
        var root = DocumentBuilderFactory.newDefaultNSInstance().newDocumentBuilder().parse("fleet.xml").getDocumentElement();
        var xpath = XPathFactory.newInstance().newXPath();
        xpath.setNamespaceContext(new NamespaceContext() {
            public String getNamespaceURI(String prefix) {
                return prefix.equals("geo") ? "urn:geo" : "http://www.w3.org/XML/1998/namespace";
            }
            public String getPrefix(String namespace) { return null; }
            public Iterator<String> getPrefixes(String namespace) { return null; }
        });
        var answers = new StringBuilder();
        for (var line : Files.readAllLines(Path.of("paths.txt"))) {
            var path = line.split(" => ")[0];
            answers.append(path + " => [" + xpath.evaluate(path, root) + "]\n");
        }
        Files.writeString(Path.of("paths.txt"), answers);
    }
}
