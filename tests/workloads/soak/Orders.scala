// Something for the Scala compiler to compile: implicits, pattern matches and closures.
sealed trait Price
final case class Fixed(cents: Long) extends Price
final case class Discounted(price: Price, percent: Int) extends Price
final case class Bundle(parts: List[Price]) extends Price

trait Show[A] { def show(value: A): String }

object Orders {
  implicit val showLong: Show[Long] = _.toString
  implicit def showList[A](implicit each: Show[A]): Show[List[A]] = _.map(each.show).mkString("[", ", ", "]")
  implicit def showPair[A, B](implicit a: Show[A], b: Show[B]): Show[(A, B)] = p => s"${a.show(p._1)}: ${b.show(p._2)}"

  def cents(price: Price): Long = price match {
    case Fixed(amount)              => amount
    case Discounted(inner, percent) => cents(inner) * (100 - percent) / 100
    case Bundle(parts)              => parts.map(cents).sum
  }

  def report(orders: Map[Long, List[Price]]): String = {
    val lines = for ((buyer, prices) <- orders.toList.sortBy(_._1) if prices.nonEmpty) yield (buyer, prices.map(cents))
    implicitly[Show[List[(Long, List[Long])]]].show(lines)
  }
}
