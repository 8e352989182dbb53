//! Puts back into English the phrases of glibc, GCC, ld and bash that name a cause. Builds that pass `LANG` on to their
//! actions print them in German, French, Spanish, Italian, Portuguese, Russian, Chinese, Japanese or Korean.

use std::borrow::Cow;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::line::regex;

/// Each phrase with its translations, as they read once quotes and colons are plain.
const PHRASES: [(&str, &str); 21] = [
    (
        "No such file or directory",
        "Datei oder Verzeichnis nicht gefunden|Aucun fichier ou dossier de ce type|Aucun fichier ou dossier de ce nom|\
         No existe el fichero o el directorio|No existe el archivo o el directorio|File o directory non esistente|\
         Arquivo ou diretório inexistente|Arquivo ou diretório não encontrado|Нет такого файла или каталога|\
         没有那个文件或目录|沒有此一檔案或目錄|そのようなファイルやディレクトリはありません|그런 파일이나 디렉터리가 없습니다",
    ),
    (
        "No space left on device",
        "Auf dem Gerät ist kein Speicherplatz mehr verfügbar|Aucun espace disponible sur le périphérique|\
         No queda espacio en el dispositivo|Spazio esaurito sul device|Não há espaço disponível no dispositivo|\
         На устройстве не осталось свободного места|设备上没有空间|裝置上已無多餘空間|デバイスに空き領域がありません|\
         장치에 남은 공간이 없음",
    ),
    (
        "Disk quota exceeded",
        "Der zugewiesene Plattenplatz (Quota) ist überschritten|Débordement du quota d'espace disque|\
         Se ha excedido la cuota de disco|Quota disco superata|Cota da disco excedida|Превышена дисковая квота|\
         超出磁盘限额|磁碟配額已滿|ディスク使用量制限を超過しました|디스크 할당량이 초과됨",
    ),
    (
        "Cannot allocate memory",
        "Nicht genügend Hauptspeicher verfügbar|Ne peut allouer de la mémoire|No se pudo asignar memoria|\
         Impossibile allocare memoria|Não foi possível alocar memória|Невозможно выделить память|无法分配内存|\
         無法配置記憶體|メモリを確保できません|메모리를 할당할 수 없습니다",
    ),
    (
        "Read-only file system",
        "Das Dateisystem ist nur lesbar|Système de fichiers accessible en lecture seulement|\
         Sistema de ficheros de sólo lectura|File system in sola lettura|Sistema de arquivos somente para leitura|\
         Файловая система доступна только для чтения|只读文件系统|唯讀的檔案系統|読み込み専用ファイルシステムです|\
         읽기전용 파일 시스템",
    ),
    (
        "cannot open shared object file",
        "Kann die Shared-Object-Datei nicht öffnen|Ne peut ouvrir le fichier d'objet partagé|\
         no se puede abrir el fichero del objeto compartido|impossibile aprire il file oggetto condiviso|\
         não é possível abrir arquivo compartilhado|невозможно открыть разделяемый объектный файл|\
         无法打开共享对象文件|無法開啟共用物件|共有オブジェクトファイルを開けません|동적 오브젝트 파일을 열 수 없습니다",
    ),
    (
        "command not found",
        "Kommando nicht gefunden|Befehl nicht gefunden|commande introuvable|orden no encontrada|comando non trovato|\
         comando não encontrado|команда не найдена|未找到命令|指令找不到|コマンドが見つかりません|명령어를 찾을 수 없음",
    ),
    ("Killed", "Getötet|Processus arrêté|Terminado (killed)|Ucciso|Morto|Убито|已杀死|強制結束|強制終了|죽었음"),
    (
        "internal compiler error:",
        "interner Compiler-Fehler:|erreur interne du compilateur:|error interno del compilador:|\
         внутренняя ошибка компилятора:|编译器内部错误:|編譯器內部錯誤:|コンパイラ内部エラー:",
    ),
    (
        "fatal error:",
        "schwerwiegender Fehler:|erreur fatale:|error fatal:|фатальная ошибка:|致命错误:|嚴重錯誤:|致命的エラー:",
    ),
    ("error:", "Fehler:|erreur:|errore:|ошибка:|错误:|錯誤:|エラー:"),
    (": warning:", ": Warnung:|: attention:|: aviso:|: предупреждение:|: 警告:"),
    (": note:", ": Anmerkung:|: nota:|: замечание:|: 附注:|: 附註:|: 備考:"),
    ("unrecognized command-line option", "nicht erkannte Kommandozeilenoption|无法识别的命令行选项"),
    ("is not a member of", "ist kein Element von|n'est pas un membre de|no es un miembro de|не является элементом"),
    (
        " does not name a type",
        " bezeichnet keinen Typ| ne nomme pas un type| no nombra a un tipo| не является именем типа|不是一个类型名",
    ),
    (" was not declared in this scope", "在此作用域中尚未声明"),
    (
        "undefined reference to",
        "nicht definierter Verweis auf|Nicht definierter Verweis auf|référence indéfinie vers|\
         referência não definida para|неопределённая ссылка на",
    ),
    (
        "multiple definition of",
        "définitions multiples de|definiciones múltiples de|múltiplas definições de|повторное определение",
    ),
    (
        "cannot find",
        "ne peut pas trouver|ne peut trouver|no se puede encontrar|impossibile trovare|não foi possível localizar|\
         невозможно найти|找不到",
    ),
    (
        "relocation truncated to fit",
        "relocalisation tronquée pour concorder avec la taille|reubicación truncada para ajustar|\
         realocação truncada para caber|перемещение обрезано по месту",
    ),
];

static TRANSLATIONS: LazyLock<(AhoCorasick, Vec<&str>)> = LazyLock::new(|| {
    let pairs = PHRASES.iter().flat_map(|(english, foreign)| foreign.split('|').map(move |phrase| (phrase, *english)));
    let (foreign, english): (Vec<_>, Vec<_>) = pairs.unzip();
    let search = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(foreign);
    (search.expect("the phrases are few"), english)
});

pub fn in_english(line: &str) -> Cow<'_, str> {
    let (foreign, english) = &*TRANSLATIONS;
    if line.is_ascii() && !foreign.is_match(line) && !line.contains(" sin definir") && !line.contains("non reconnue") {
        return Cow::Borrowed(line);
    }
    // French sets colons and quotes off with spaces.
    let line = foreign.replace_all(&line.replace(" : ", ": "), english);
    let reordered = [
        (regex!(r"' ([^']+) '"), "'$1'"),
        (
            regex!(r"(?:Signal|le signal|la señal) (.+) (?:hat Programm|a terminé le programme|terminó el programa)"),
            "$1 signal terminated program",
        ),
        (regex!(r"option ('[^']+') non reconnue"), "unrecognized command-line option $1"),
        (regex!(r"('[^']+') ?不是 ?('[^']+') ?的成[员員]"), "$1 is not a member of $2"),
        (regex!(r"(?:referencia a |对)('[^']+')(?: sin definir|未定义的引用)"), "undefined reference to $1"),
        (regex!(r"(-l[^ ]+) が見つかりません"), "cannot find $1"),
    ];
    Cow::Owned(
        reordered.into_iter().fold(line, |line, (phrase, english)| phrase.replace_all(&line, english).into_owned()),
    )
}
